"""Pictures of more than 8 bits, as messages."""

import numpy as np
import pytest

from orvos_core import BadFrameError
from orvos_core.video.levels import Levels
from orvos_core.video.messages import decode_compressed, decode_raw
from test.core.test_messages import compressed, raw

TWIN = np.tile(np.arange(256, dtype=np.uint16), (64, 1))
THERMAL = 29_300 + 6 * TWIN
DEEP = {"8": TWIN, "10": TWIN << 2, "12": TWIN << 4, "16": TWIN * 257, "thermal": THERMAL}


def shown(frames):
    levels = Levels()
    return np.array([levels.to_8_bits(frame) for frame in frames], int)


def with_patch(pixels, value):
    pixels = pixels.copy()
    pixels[:8, :40] = value
    return pixels


@pytest.mark.parametrize("kind", DEEP)
def test_a_deep_message_looks_like_its_8_bit_twin(kind):
    grey, colour = DEEP[kind], np.dstack([DEEP[kind]] * 3)
    for rgb in (
        decode_raw(raw("mono16", 256, 64, grey.tobytes())),
        decode_raw(raw("16UC1", 256, 64, grey.tobytes()), "mono16"),
        decode_raw(raw("bgr16", 256, 64, colour.tobytes())),
        decode_raw(raw("bayer_rggb16", 256, 64, grey.tobytes())),
        decode_compressed(compressed("mono16; png compressed", grey, ".png")),
        decode_compressed(compressed("16UC1; png compressed", grey, ".png"), "mono16"),
    ):
        assert np.abs(rgb.astype(int) - TWIN[..., None]).max() <= 2


def test_the_refusal_of_16uc1_names_the_remedy():
    with pytest.raises(BadFrameError, match="--encoding mono16"):
        decode_raw(raw("16UC1", 2, 2, bytes(8)))


def test_hot_pixels_and_nans_set_no_level():
    hot, holed = TWIN << 2, TWIN / np.float32(255)
    hot[0, :3], holed[0, :3] = 65535, (np.nan, np.inf, -np.inf)
    assert np.abs(shown([hot, holed]) - TWIN)[:, 1:].max() <= 1


def test_a_hot_thing_that_comes_and_goes_leaves_the_rest_as_it_was():
    frames = shown([THERMAL, with_patch(THERMAL, 37_000)] * 40)
    assert (frames[:, 8:] == frames[0, 8:]).all()


@pytest.mark.parametrize("scale", [4, 257])
def test_a_view_that_darkens_is_dark(scale):
    twins = [TWIN, TWIN // 3, TWIN // 50, TWIN * 0, TWIN]
    assert np.abs(shown([twin * scale for twin in twins]) - twins).max() <= 1


def test_a_lasting_change_is_followed_smoothly():
    frames = shown([THERMAL] + [with_patch(THERMAL, 32_360)] * 150)
    assert np.abs(np.diff(frames[:, 8:], axis=0)).max() <= 3
    assert frames[-1, -1, -1] == pytest.approx(128, abs=2)


def test_unrelated_pictures_are_each_readable():
    frames = [DEEP[kind] for kind in ("16", "10", "thermal", "10", "12", "16", "thermal")]
    assert np.abs(shown(frames) - TWIN).max() <= 2
