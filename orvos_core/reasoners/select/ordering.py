"""Picks among matches by position, size, speed or the time of an event."""

import math
from collections.abc import Callable, Mapping, Sequence

from orvos_core.geometry import Box
from orvos_core.reasoners.select.history import History
from orvos_core.reasoners.select.language.query import Order
from orvos_core.reasoners.select.tracks import Track

# Each key is scaled so that a difference under 1 is too small to take the mask from its holder.
PLACE_STEP = 0.015
"""Of the frame's diagonal."""
_SIZE_STEP = 0.05
_SPEED_STEP = 0.2
_TIME_STEP_S = 1e-3

_DIRECTIONS = {
    Order.LEFT: (1, 0),
    Order.RIGHT: (-1, 0),
    Order.TOP: (0, 1),
    Order.BOTTOM: (0, -1),
    Order.TOP_LEFT: (1, 1),
    Order.TOP_RIGHT: (-1, 1),
    Order.BOTTOM_LEFT: (1, -1),
    Order.BOTTOM_RIGHT: (-1, -1),
}
_SIZES: dict[Order, Callable[[Box], float]] = {
    Order.LARGEST: lambda box: -math.log(box.area) / 2,
    Order.SMALLEST: lambda box: math.log(box.area) / 2,
    Order.TALLEST: lambda box: -math.log(box.height),
    Order.SHORTEST: lambda box: math.log(box.height),
}
# When it happened, if it has; and 1 where the earliest wins, -1 where the latest does.
EVENTS: dict[Order, tuple[Callable[[History], float | None], int]] = {
    Order.MOVED_FIRST: (lambda h: h.first_moved_s, 1),
    Order.MOVED_LAST: (lambda h: h.started_s, -1),
    Order.STOPPED_FIRST: (lambda h: None if h.moving else h.moved_s, 1),
    Order.STOPPED_LAST: (lambda h: None if h.moving else h.moved_s, -1),
    Order.ENTERED_FIRST: (lambda h: h.seen_s, 1),
    Order.ENTERED_LAST: (lambda h: h.entered_s, -1),
}
BY_RANGE = {Order.NEAREST: 1, Order.FARTHEST: -1}
SPEEDS = {Order.FASTEST: -1, Order.SLOWEST: 1}


def keys(tracks: Sequence[Track], order: Order, view: Box) -> dict[Track, float]:
    """The lowest fits best. A track to which the order does not apply is left out."""
    step = PLACE_STEP * math.hypot(view.width, view.height)
    if order in _DIRECTIONS:
        x, y = _DIRECTIONS[order]
        return {t: (x * t.box.centre[0] + y * t.box.centre[1]) / step for t in tracks}
    if order in _SIZES:
        return {t: _SIZES[order](t.extent) / _SIZE_STEP for t in tracks}
    if order in SPEEDS:
        return {
            t: SPEEDS[order] * math.log(t.history.movement.speed * t.box.area**0.5) / _SPEED_STEP
            for t in tracks
            if t.history.moving and t.history.movement
        }
    if order in EVENTS:
        when, sign = EVENTS[order]
        return {t: sign * s / _TIME_STEP_S for t in tracks if (s := when(t.history)) is not None}
    return _from_the_middle(tracks, view, step)


def pick(ranked: Mapping[Track, float], rank: int = 0) -> list[Track]:
    """The one at that rank, unless the one that holds the mask is all but level with it."""
    for winner in sorted(ranked, key=ranked.__getitem__)[rank : rank + 1]:
        holders = [t for t in ranked if t.chosen and abs(ranked[t] - ranked[winner]) < 1]
        return holders[:1] or [winner]
    return []


def _from_the_middle(tracks: Sequence[Track], view: Box, step: float) -> dict[Track, float]:
    """The middle of the row or column that they form; of two middles, the more central in view."""
    if not tracks:
        return {}
    spreads = [max(axis) - min(axis) for axis in zip(*(t.box.centre for t in tracks), strict=True)]
    axis = int(spreads[1] > spreads[0])
    line = sorted(tracks, key=lambda t: t.box.centre[axis])
    middles = line[(len(line) - 1) // 2 : len(line) // 2 + 1]
    return {t: abs(t.box.centre[axis] - view.centre[axis]) / step for t in middles}
