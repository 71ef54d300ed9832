"""Orders objects by position, size, speed or the time of an event.

Keys are scaled so that a difference under 1 is too small to take the mask from its holder.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.special import expit

from orvos_core.query.program import Order
from orvos_core.tracking.events.log import EventKind, ObjectHistory
from orvos_core.tracking.objects import TrackedObject
from orvos_core.types.geometry import Box

PLACE_STEP = 0.015
"""Of the frame's diagonal."""
RANGE_STEP = 0.02
SIZE_STEP = 0.05
_SPEED_STEP = 0.2
TIME_STEP_S = 1e-3
_PLAIN_SHARE = 0.35
"""In a soft order, an object under this share of another's area counts less against it."""

Keys = Mapping[TrackedObject, float]
"""The lowest comes first. An object to which the order does not apply is left out."""

DIRECTIONS = {
    Order.LEFT: (1, 0),
    Order.RIGHT: (-1, 0),
    Order.TOP: (0, 1),
    Order.BOTTOM: (0, -1),
    Order.TOP_LEFT: (1, 1),
    Order.TOP_RIGHT: (-1, 1),
    Order.BOTTOM_LEFT: (1, -1),
    Order.BOTTOM_RIGHT: (-1, -1),
}
SIZES: dict[Order, Callable[[Box], float]] = {
    Order.LARGEST: lambda box: -math.log(box.area) / 2,
    Order.SMALLEST: lambda box: math.log(box.area) / 2,
    Order.TALLEST: lambda box: -math.log(box.height),
    Order.SHORTEST: lambda box: math.log(box.height),
}
ARRIVALS = EventKind.ENTERED, EventKind.RETURNED
# When it happened, if it has; and 1 where the earliest wins, -1 where the latest does.
EVENTS: dict[Order, tuple[Callable[[ObjectHistory], float | None], int]] = {
    Order.MOVED_FIRST: (lambda h: h.first(EventKind.MOVED), 1),
    Order.MOVED_LAST: (lambda h: h.last(EventKind.MOVED), -1),
    Order.STOPPED_FIRST: (lambda h: None if h.moving else h.last(EventKind.STOPPED), 1),
    Order.STOPPED_LAST: (lambda h: None if h.moving else h.last(EventKind.STOPPED), -1),
    Order.ENTERED_FIRST: (lambda h: h.last(*ARRIVALS) or h.seen_s, 1),
    Order.ENTERED_LAST: (lambda h: h.last(*ARRIVALS), -1),
    Order.PICKED_UP_FIRST: (lambda h: h.first(EventKind.PICKED_UP), 1),
    Order.PICKED_UP_LAST: (lambda h: h.last(EventKind.PICKED_UP), -1),
    Order.PUT_DOWN_FIRST: (lambda h: h.first(EventKind.PUT_DOWN), 1),
    Order.PUT_DOWN_LAST: (lambda h: h.last(EventKind.PUT_DOWN), -1),
    Order.TOUCHED_FIRST: (lambda h: h.first(EventKind.TOUCHED), 1),
    Order.TOUCHED_LAST: (lambda h: h.last(EventKind.TOUCHED), -1),
}
BY_RANGE = {Order.NEAREST: 1, Order.FARTHEST: -1}
SPEEDS = {Order.FASTEST: -1, Order.SLOWEST: 1}
NEED_MOTION = {
    *SPEEDS,
    *(order for order in EVENTS if order.value.startswith(("moved", "stopped"))),
}


def place_step(view: Box) -> float:
    return PLACE_STEP * math.hypot(view.width, view.height)


def keys(objects: Sequence[TrackedObject], order: Order, view: Box) -> Keys:
    """For any order but by range. Directions are measured from the middle of the view."""
    step, (middle_x, middle_y) = place_step(view), view.centre
    if order in DIRECTIONS:
        x, y = DIRECTIONS[order]
        return {
            o: (x * (o.box.centre[0] - middle_x) + y * (o.box.centre[1] - middle_y)) / step
            for o in objects
        }
    if order in SIZES:
        return {o: SIZES[order](o.extent) / SIZE_STEP for o in objects}
    if order in SPEEDS:
        return {
            o: SPEEDS[order] * math.log(o.history.movement.speed * o.box.area**0.5) / _SPEED_STEP
            for o in objects
            if o.history.moving and o.history.movement
        }
    when, sign = EVENTS[order]
    return {o: sign * s / TIME_STEP_S for o in objects if (s := when(o.history)) is not None}


def from_the_middle(weights: Mapping[TrackedObject, float], view: Box, soft: bool) -> Keys:
    """Of the row or column that they form; of two middles, the more central in view."""
    objects = list(weights)
    centres = np.array([one.box.centre for one in objects])
    counts = np.array([weights[one] for one in objects]) + 1e-6
    if soft:
        areas = np.array([one.box.area for one in objects])
        counts *= np.minimum(areas / (_PLAIN_SHARE * areas[counts > counts.max() / 2].max()), 1)
    axis = int(np.cov(centres.T, aweights=counts, ddof=0).diagonal().argmax())
    places = centres[:, axis]
    imbalance = np.abs(np.sign(places[:, None] - places) @ counts)
    off_centre = np.abs(places - view.centre[axis]) / view[2 + axis]
    return dict(zip(objects, (4 * imbalance + 10 * off_centre).tolist(), strict=True))


def chances_at(
    places: range, ordered: Keys, weights: Mapping[TrackedObject, float], soft: bool
) -> dict[TrackedObject, float]:
    """The chance that each is at one of these places, counted from 0.

    Another is ahead of it as far as that one's key is lower, and it fits as well as it does.
    """
    objects = list(ordered)
    key, weight, area = np.array([(ordered[o], weights[o], o.box.area) for o in objects]).T
    ahead = expit((1 if soft else 4) * (key[:, None] - key))
    ahead *= np.minimum(weight / np.maximum(weight[:, None], 0.5), 1)
    if soft:
        ahead *= np.minimum(area / (_PLAIN_SHARE * area[:, None]), 1)
    np.fill_diagonal(ahead, 0)
    counts = np.zeros((len(objects), places.stop))
    counts[:, 0] = 1
    for chance in ahead.T[..., None]:
        passed = counts[:, :-1] * chance
        counts *= 1 - chance
        counts[:, 1:] += passed
    return dict(zip(objects, counts[:, places.start :].sum(axis=1).tolist(), strict=True))
