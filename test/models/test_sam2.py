import numpy as np
import pytest

from benchmarks.stock import StockSam
from orvos_core import Camera
from orvos_core.config.profiles import PROFILES, TrackerConfig
from orvos_core.runtime.device import Runtime
from orvos_core.tracking.sam2 import hiera
from orvos_core.tracking.sam2.encoder import Sam2Base
from orvos_core.tracking.sam2.model import Sam2
from orvos_core.types.geometry import Box, bounds, mask_iou
from test.photos import cups_on_gravel

SIDE = 256
BOX = Box(84, 84, 180, 200)
RUNTIME = Runtime.choose("cpu", "float32")
SLIDE = [cups_on_gravel(60 + 12 * i) for i in range(4)]


@pytest.fixture(scope="module")
def base():
    return Sam2Base(TrackerConfig().model, SIDE, RUNTIME)


def follow(sam, images):
    camera = Camera()
    prediction, memory = sam.start(camera.observe(images[0], 0), BOX)
    predictions = [prediction]
    for t, image in enumerate(images[1:], 1):
        frame = camera.observe(image, t)
        predictions.append(sam.follow(frame, memory))
        if predictions[-1].mask.any():
            memory = sam.remember(frame, predictions[-1], memory)
    return predictions, memory


def test_with_every_key_it_agrees_with_the_transformers_session(base):
    stock = StockSam(TrackerConfig().model, RUNTIME, base.model.network)
    sam = Sam2(base, TrackerConfig(memory_frames=6, memory_keys=4096))
    for ours, theirs in zip(follow(sam, SLIDE)[0], follow(stock, SLIDE)[0], strict=True):
        assert ours.mask.any()
        # The stock session rounds its memory to bfloat16.
        assert (theirs.logits - ours.logits).abs().mean() < 0.05


def test_the_default_tracker_agrees_with_plain_torch_and_every_key(segmenter):
    config = TrackerConfig(memory_keys=4096)
    plain = Sam2(Sam2Base(config.model, config.side_px, RUNTIME), config)
    pairs = zip(follow(segmenter.models.sam, SLIDE)[0], follow(plain, SLIDE)[0], strict=True)
    assert min(mask_iou(ours.mask, exact.mask) for ours, exact in pairs) > 0.95


def test_memory_is_bounded_and_an_object_that_is_gone_has_no_mask(base):
    sam = Sam2(base, TrackerConfig(memory_keys=64))
    predictions, memory = follow(sam, [cups_on_gravel(60)] * 5 + [cups_on_gravel()])
    assert [len(memorised.values) for memorised in memory.recent] == [64, 64]
    assert [s.mask.any() for s in predictions] == [True] * 5 + [False]


def test_a_crop_follows_the_object_and_finds_it_again_after_a_jump(base):
    sam = Sam2(base, PROFILES["fast"].tracker)
    predictions, _ = follow(sam, [*SLIDE[:3], cups_on_gravel(460)])
    assert [s.window.width for s in predictions] == [SIDE] * 3 + [640]
    for prediction, shift in zip(predictions, (0, 12, 24, 400), strict=True):
        assert mask_iou(prediction.mask, np.roll(predictions[0].mask, shift, axis=1)) > 0.7


@pytest.mark.parametrize("crop", [False, True])
def test_a_given_mask_is_followed_rather_than_what_fills_its_box(base, crop):
    sam, camera = Sam2(base, TrackerConfig(crop=crop)), Camera()
    first = camera.observe(cups_on_gravel(60), 0)
    cup = sam.outline(first.picture, BOX)
    _, memory = sam.start(first, BOX.padded(50, 50) if crop else bounds(first.rgb), cup)
    followed = sam.follow(camera.observe(cups_on_gravel(72), 1), memory)
    assert mask_iou(followed.mask, np.roll(cup, 12, axis=1)) > 0.8


def test_the_unrolled_encoder_computes_what_the_stock_one_does(base):
    assert not hiera.settings(base.model.network)["unrolls"]
    net = Sam2Base(TrackerConfig().model, 448, RUNTIME).model.network
    pixels = RUNTIME.pixels(SLIDE[0], (448, 448))
    pairs = zip(hiera.Sam2UnrolledEncoder(net)(pixels), hiera.Sam2Encoder(net)(pixels), strict=True)
    assert hiera.settings(net)["unrolls"]
    for ours, stock in pairs:
        assert (ours - stock).abs().max() < 1e-3
