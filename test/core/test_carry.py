import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from harness.fakes import mask_of, scene
from orvos_core import Camera, Instance
from orvos_core.tracking.carry import Carried
from orvos_core.types.geometry import mask_iou


def carry(views, mask, hop=1):
    """The mask on every `hop`th later view; None once it has left."""
    camera = Camera()
    frames = [camera.observe(view, t) for t, view in enumerate(views)]
    carried = Carried(Instance(7, 0.5, mask), frames[0])
    for t in range(hop, len(frames), hop):
        flows = [f.flow for f in frames[t - hop + 1 : t + 1] if f.flow]
        instance = carried.advance(frames[t], flows)
        yield instance and instance.mask


def test_it_follows_a_pan_and_drops_what_leaves():
    wide = scene((640, 120), red=(60, 40, 100, 80))
    views = [wide[:, x : x + 160] for x in range(0, 140, 4)]
    masks = list(carry(views, mask_of(views[0], "red")))
    assert mask_iou(masks[9], mask_of(views[10], "red")) > 0.9
    assert masks[-1] is None


def test_a_late_mask_arrives_in_one_hop():
    wide = scene((640, 120), red=(100, 40, 140, 80))
    views = [wide[:, x : x + 160] for x in range(0, 63, 3)]
    (mask,) = carry(views, mask_of(views[0], "red"), hop=20)
    assert mask_iou(mask, mask_of(views[-1], "red")) > 0.9


def test_it_bends_with_the_object_and_leaves_no_smear():
    def arm(degrees):
        hand = 100 + 70 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        rgb = scene((240, 200))
        for end in ((30, 100), tuple(hand.astype(int))):
            cv2.line(rgb, (100, 100), end, (255, 0, 0), 20)
        return rgb

    views = [arm(degrees) for degrees in range(-90, -59, 3)]
    first, last = (mask_of(view, "red") for view in (views[0], views[-1]))
    *_, mask = carry(views, first)
    assert mask_iou(first, last) < 0.6 < 0.8 < mask_iou(mask, last)


def test_a_cable_too_thin_for_the_patch_is_kept():
    wide = cv2.line(scene((700, 480)), (60, 20), (620, 460), (255, 0, 0), 2)
    views = [wide[:, x : x + 640] for x in (0, 4, 8)]
    *_, mask = carry(views, mask_of(views[0], "red"))
    near = cv2.dilate(mask_of(views[-1], "red").view(np.uint8), np.ones((5, 5))) > 0
    assert (mask & near).sum() > 0.8 * mask_of(views[0], "red").sum()


SIDES = st.integers(1, 90) | st.sampled_from([300, 1280])


@given(SIDES, SIDES, st.integers(0, 2**16), st.floats(0, 1))
def test_any_mask_stays_exact_on_a_still_scene_and_fits_a_moving_one(width, height, seed, share):
    rng = np.random.default_rng(seed)
    mask = rng.random((height, width)) < share
    mask[rng.integers(height), rng.integers(width)] = True
    rgb = scene((width, height))
    still, moved = carry([rgb, rgb, cv2.add(rgb, np.full_like(rgb, 20))], mask)
    assert np.array_equal(still, mask)
    assert moved is None or (moved.shape == mask.shape and moved.any())
