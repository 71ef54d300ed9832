"""Relations between objects, from their boxes in the image."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from orvos_core.geometry import Box
from orvos_core.reasoners.select.language.query import Link

_SAME_OBJECT_IOU = 0.7
_SLACK = 0.15
"""Of an object's size: how far a relation that held may slip before it ends."""


def gap(a: Box, b: Box) -> float:
    """The distance between two boxes' nearest edges."""
    shared = a.intersect(b)
    return math.hypot(max(shared.x0 - shared.x1, 0), max(shared.y0 - shared.y1, 0))


def distance(a: Box, b: Box) -> float:
    return (gap(a, b) + math.dist(a.centre, b.centre)) / 2


def holds(link: Link, box: Box, anchors: Sequence[Sequence[Box]], held_before: bool) -> bool:
    """`anchors` has the matches of each other object. Any one of each will do."""
    slack = _SLACK * _size(box) * held_before
    first, *second = ([a for a in group if a.iou(box) < _SAME_OBJECT_IOU] for group in anchors)
    if link is Link.BETWEEN:
        return any(_between(box, a, b, slack) for a in first for b in second[0] if a != b)
    return any(_TESTS[link](box, anchor, slack) for anchor in first)


def _size(box: Box) -> float:
    return math.sqrt(box.area)


def _left_of(a: Box, b: Box, slack: float) -> bool:
    return a.centre[0] < b.x0 + b.width / 4 + slack and a.x1 < b.x1 and a.share_inside(b) < 0.8


def _above(a: Box, b: Box, slack: float) -> bool:
    return _in_line(a, b, slack) and a.centre[1] < b.y0 + b.height / 4 + slack


def _below(a: Box, b: Box, slack: float) -> bool:
    """Under a table is inside its box, and lower than its top."""
    is_low = a.centre[1] > b.centre[1] - slack and a.y1 > b.y1 - b.height / 4 - slack
    return _in_line(a, b, slack) and is_low


def _in_line(a: Box, b: Box, slack: float) -> bool:
    """One over the other, within a cone that widens with the height between them."""
    reach = slack + max(a.y0 - b.y1, b.y0 - a.y1, 0) / 2
    return b.x0 - reach <= a.centre[0] <= b.x1 + reach or a.x0 <= b.centre[0] <= a.x1


def _on(a: Box, b: Box, slack: float) -> bool:
    """Its foot is on the other, and not in front of it. A rider's feet hang beside the mount."""
    is_over = (
        b.x0 - slack <= a.centre[0] <= b.x1 + slack and a.centre[1] < b.centre[1] + b.height / 4
    )
    return is_over and b.y0 - a.height / 8 - slack <= a.y1 <= b.y1 - b.height / 12 + slack


def _in(a: Box, b: Box, slack: float) -> bool:
    """It may stick out at the top, as a spoon does from a bowl."""
    is_sunk = a.share_inside(b.padded(slack, slack)) >= 0.35
    return is_sunk and a.y1 <= b.y1 + slack and a.intersect(b).area < 0.9 * b.area


def _next_to(a: Box, b: Box, slack: float) -> bool:
    return a.share_inside(b) < 0.8 and gap(a, b) <= (_size(a) + _size(b)) / 2 + slack


def _holding(a: Box, b: Box, slack: float) -> bool:
    return b.share_inside(a.padded(a.width / 10 + slack, a.height / 20 + slack)) >= 0.15


def _between(box: Box, a: Box, b: Box, slack: float) -> bool:
    line, offset = np.subtract(b.centre, a.centre), np.subtract(box.centre, a.centre)
    length = max(float(np.hypot(*line)), 1)
    along, aside = offset @ line / length, abs(line[0] * offset[1] - line[1] * offset[0]) / length
    return bool(0 < along < length and aside <= max(_size(box), length / 4) + slack)


def _mirrored(box: Box) -> Box:
    return Box(-box.x1, box.y0, -box.x0, box.y1)


_TESTS: dict[Link, Callable[[Box, Box, float], bool]] = {
    Link.LEFT_OF: _left_of,
    Link.RIGHT_OF: lambda a, b, slack: _left_of(_mirrored(a), _mirrored(b), slack),
    Link.ABOVE: _above,
    Link.BELOW: _below,
    Link.ON: _on,
    Link.IN: _in,
    Link.CARRYING: lambda a, b, slack: _on(b, a, slack),
    Link.CONTAINING: lambda a, b, slack: _in(b, a, slack),
    Link.NEXT_TO: _next_to,
    Link.HOLDING: _holding,
    Link.HELD_BY: lambda a, b, slack: _holding(b, a, slack),
    Link.CLOSEST_TO: lambda a, b, slack: b.share_inside(a) < 0.8,
    Link.FARTHEST_FROM: lambda a, b, slack: True,
}
