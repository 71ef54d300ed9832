"""Which windows of a large frame the detectors see up close, to find what is too small otherwise."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from orvos_core.geometry import Box

_MIN_FRAME_SIDE_PX = 1000
_TILE_SIDE_PX = 640
_MAX_ACROSS = 4
_OVERLAP = 1.1
_SMALL_SHARE = 0.03
"""Of the frame's longer side."""
_MAX_HELD = 2


def tiles_of(view: Box) -> list[Box]:
    """Overlapping windows of whole pixels. None for a frame that the detectors see well whole."""
    longer = max(view.width, view.height)
    if longer < _MIN_FRAME_SIDE_PX:
        return []
    side, spans = max(_TILE_SIDE_PX, longer / _MAX_ACROSS), []
    for length in (view.width, view.height):
        count = max(round(length / side + 0.4), 1)
        size = min(round(_OVERLAP * length / count), length)
        spans.append([(round(at), round(at) + size) for at in np.linspace(0, length - size, count)])
    return [Box(x0, y0, x1, y1) for (x0, x1), (y0, y1) in itertools.product(*spans)]


class TileScan:
    """All tiles for a shot's first search, then one at a time, so that answers stay quick."""

    def __init__(self) -> None:
        self._shot: object = None
        self._searches = 0
        self._held: list[Box] = []

    def held(self, shot: object) -> list[Box]:
        """The tiles in which small objects were last selected."""
        if shot is not self._shot:
            self._shot, self._searches, self._held = shot, 0, []
        return self._held

    def next(self, view: Box) -> list[Box]:
        tiles, turn = tiles_of(view), self._searches
        self._searches += 1
        return [tiles[turn % len(tiles)]] if tiles and turn else tiles

    def hold(self, view: Box, selected: Sequence[Box]) -> None:
        tiles, most = tiles_of(view), _SMALL_SHARE * max(view.width, view.height)
        nearest = (
            min(tiles, key=lambda tile: math.dist(tile.centre, box.centre))
            for box in selected
            if tiles and box.area < most**2
        )
        self._held = list(dict.fromkeys(nearest))[:_MAX_HELD]
