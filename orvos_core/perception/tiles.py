"""Which windows of a large frame the detectors see up close, to find very small things."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from orvos_core.perception.colours import colour_shares
from orvos_core.types.geometry import Box, Image, bounds

SMALL_SHARE = 0.05
"""Of the frame's longer side: the largest object that is taken from a window."""
_MIN_FRAME_SIDE_PX = 1000
_TILE_SIDE_PX = 640
_MAX_ACROSS = 4
_OVERLAP = 1.1
_SPOT_SHARE = 0.1
"""Of the frame's longer side: a window round one small thing."""
_SPOT_MAP_PX = 960
_SPOT_SIGMAS_PX = 1.5, 6
_PEAKS = 24
_SPOTS = 3
_WINDOW_SIZES = 10
_MAX_HELD = 2


def tiles_of(view: Box) -> list[Box]:
    """Overlapping windows of whole pixels that cover the view."""
    side, spans = max(_TILE_SIDE_PX, max(view.width, view.height) / _MAX_ACROSS), []
    for length in (view.width, view.height):
        count = max(round(length / side + 0.4), 1)
        size = min(round(_OVERLAP * length / count), length)
        spans.append([(round(at), round(at) + size) for at in np.linspace(0, length - size, count)])
    return [Box(x0, y0, x1, y1) for (x0, x1), (y0, y1) in itertools.product(*spans)]


def spots(rgb: Image, colours: Sequence[int]) -> list[Box]:
    """Windows round the small patches that stand out most, of these colours if any."""
    scale = _SPOT_MAP_PX / max(rgb.shape[:2])
    small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2Lab) * np.array([0.4, 1, 1], np.float32)
    centre, ground = (cv2.GaussianBlur(lab, (0, 0), sigma) for sigma in _SPOT_SIGMAS_PX)
    contrast, peaks = np.linalg.norm(centre - ground, axis=2), []
    for _ in range(_PEAKS):
        _, strength, _, (x, y) = cv2.minMaxLoc(contrast)
        cv2.circle(contrast, (x, y), round(_SPOT_SHARE * _SPOT_MAP_PX / 4), 0, cv2.FILLED)
        shares = colour_shares(np.asarray(small[y, x][None], np.uint8))[list(colours)]
        peaks.append((strength * shares.max() if colours else strength, x / scale, y / scale))
    best = sorted((peak for peak in peaks if peak[0] > 0), reverse=True)[:_SPOTS]
    return [_around(Box(x, y, x, y), bounds(rgb)) for _, x, y in best]


class TileScan:
    """All windows for a shot's first search, then one a second, so that answers stay quick."""

    def __init__(self) -> None:
        self._shot: object = None
        self._turn: int | None = None
        self._held: list[Box] = []

    def held(self, shot: object) -> list[Box]:
        """The windows round the small objects that were last selected."""
        if shot is not self._shot:
            self._shot, self._turn, self._held = shot, None, []
        return self._held

    def next(self, rgb: Image, colours: Sequence[int], time_s: float) -> list[Box]:
        """None for a frame that the detectors see well whole."""
        if max(rgb.shape[:2]) < _MIN_FRAME_SIDE_PX:
            return []
        # By the clock, so that a camera's queries take the same tile, and share its passes.
        last, self._turn = self._turn, int(time_s)
        if self._turn == last:
            return []
        windows = [*spots(rgb, colours), *tiles_of(bounds(rgb))]
        return windows if last is None else [windows[self._turn % len(windows)]]

    def hold(self, view: Box, selected: Sequence[Box]) -> None:
        most = SMALL_SHARE * max(view.width, view.height) * (self._turn is not None)
        small = [box for box in selected if max(box.width, box.height) < most]
        self._held = [_around(box, view) for box in small[:_MAX_HELD]]


def _around(box: Box, view: Box) -> Box:
    side = max(_SPOT_SHARE * max(view.width, view.height), _WINDOW_SIZES * box.area**0.5)
    side = round(min(side, view.width, view.height))
    x = round(min(max(box.centre[0] - side / 2, 0), view.width - side))
    y = round(min(max(box.centre[1] - side / 2, 0), view.height - side))
    return Box(x, y, x + side, y + side)
