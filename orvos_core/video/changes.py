"""What a small colour copy of a frame says about the camera's view."""

from typing import Any, cast

import cv2
import numpy as np

from orvos_core.types.geometry import Image, pixel_grid
from orvos_core.video.flow import Flow, pulled_back

_REACH = np.ones((11, 11), np.uint8)
"""How far the flow may be out: 3% of the view, each way."""
_LEAP = 0.12
_NEW_LEVELS = 20
_SPECK = np.ones((3, 3), np.uint8)
_NEW_SHARE = 0.0015
_FAINTEST_EDGE = 1.2
_BLURRED_EDGE = 0.15
"""Of the view's contrast."""
_NOISE_PEAK = 7.0
"""In mean sizes. Gaussian noise peaks at 5.5 over a view, and the edges of things far higher."""
_MAX_NOISE_EDGE = 8.0


def is_abrupt(before: Image, after: Image, flow: Flow, shape: tuple[int, int]) -> bool:
    """Whether the view has leapt, or something has come or gone at once, as between two photos.

    Such a thing's colours are nowhere near its place in the other image.
    """
    grid, size = pixel_grid(before), np.array(before.shape[1::-1], np.float32)
    px = np.array(shape[::-1], np.float32) / size
    moves = flow.at(((grid + 0.5) * px).reshape(-1, 2)).reshape(grid.shape) / px
    if np.hypot(*np.median(moves[::8, ::8] / size, axis=(0, 1))) > _LEAP:
        return True
    stays = cv2.inRange(grid + moves, (0, 0), before.shape[1::-1])
    stays, after = cv2.erode(stays, _REACH), pulled_back(after, moves)
    gain = float(np.median((before[::4, ::4] + 1.0) / (after[::4, ::4] + 1.0)))
    if gain > 1:
        before = cast(Image, cv2.convertScaleAbs(before, alpha=1 / gain))
    else:
        after = cv2.convertScaleAbs(after, alpha=gain)
    new = max(cv2.countNonZero(stays & _new(*pair)) for pair in ((before, after), (after, before)))
    return new > _NEW_SHARE * stays.size


def is_featureless(small: Image) -> bool:
    """Whether it has no edge but for noise and shading, as under a lens cap or a hand."""
    levels = small.astype(np.float32)
    edges = cv2.absdiff(cv2.blur(levels, (3, 3)), cv2.blur(levels, (9, 9)))[4:-4, 4:-4]
    noise = min(_NOISE_PEAK * max(cv2.mean(edges)), _MAX_NOISE_EDGE)
    blur = _BLURRED_EDGE * float(cv2.meanStdDev(small)[1].max())
    return float(edges.max()) < max(_FAINTEST_EDGE, noise, blur)


def _new(known: Any, other: Any) -> Any:
    above = cv2.subtract(other, cv2.dilate(known, _REACH))
    below = cv2.subtract(cv2.erode(known, _REACH), other)
    new = cv2.bitwise_not(cv2.inRange(cv2.max(above, below), (0,) * 3, (_NEW_LEVELS,) * 3))
    return cv2.morphologyEx(new, cv2.MORPH_OPEN, _SPECK)
