import numpy as np
import torch
from transformers import Sam2VideoInferenceSession

from orvos_core.camera import Camera
from orvos_core.config.profiles import TrackerConfig
from orvos_core.geometry import Box, bounds, mask_iou
from orvos_core.model.runtime import Runtime
from orvos_core.model.sam2 import Sam2Base
from orvos_core.tracking.sam2 import Sam2
from test.photos import cups_on_gravel

SIDE = 256
BOX = Box(84, 84, 180, 200)
RUNTIME = Runtime.choose("cpu", "float32")


def follow(sam, images):
    camera = Camera()
    sighting, memory = sam.start(camera.observe(images[0], 0), BOX)
    sightings = [sighting]
    for t, image in enumerate(images[1:], 1):
        frame = camera.observe(image, t)
        sightings.append(sam.follow(frame, memory))
        sam.remember(frame, sightings[-1], memory)
    return sightings, memory


def test_agrees_with_the_transformers_session():
    images = [cups_on_gravel(60 + 12 * i) for i in range(4)]
    sam = Sam2(Sam2Base(TrackerConfig().model, SIDE, RUNTIME), memory_frames=6)
    session = Sam2VideoInferenceSession(dtype=torch.float32)
    corners = torch.tensor(BOX.scaled(SIDE / 640, SIDE / 320)).view(1, 1, 2, 2)
    prompt = {"point_coords": corners, "point_labels": torch.tensor([[[2, 3]]], dtype=torch.int32)}
    session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs = [1]
    for image, ours in zip(images, follow(sam, images)[0], strict=True):
        stock = sam._net(session, frame=RUNTIME.pixels(image, (SIDE, SIDE))[0]).pred_masks
        assert ours.mask.any()
        # The stock session rounds its memory to bfloat16.
        assert (stock - ours.logits).abs().mean() < 0.05


def test_memory_is_bounded_and_an_object_that_is_gone_has_no_mask():
    sam = Sam2(Sam2Base(TrackerConfig().model, SIDE, RUNTIME), memory_frames=2)
    sightings, memory = follow(sam, [cups_on_gravel(60)] * 5 + [cups_on_gravel()])
    assert len(memory.recent) == 2
    assert [s.mask.any() for s in sightings] == [True] * 5 + [False]


def test_a_given_mask_is_followed_rather_than_what_fills_its_box():
    sam, camera = Sam2(Sam2Base(TrackerConfig().model, SIDE, RUNTIME), memory_frames=2), Camera()
    first = camera.observe(cups_on_gravel(60), 0)
    cup = sam.outline(first, BOX)
    _, memory = sam.start(first, bounds(first.rgb), cup)
    followed = sam.follow(camera.observe(cups_on_gravel(72), 1), memory)
    assert mask_iou(followed.mask, np.roll(cup, 12, axis=1)) > 0.8
