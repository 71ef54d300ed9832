"""Relations between objects, from their boxes in the image."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from orvos_core.query.program import Relation
from orvos_core.types.geometry import Box

_SLACK = 0.15
"""Of an object's size: how far a relation that held may slip before it ends."""
_DEPTH_MARGIN = 0.015
"""In the log of the distance."""
IN_DEPTH = {Relation.BEHIND: 1, Relation.IN_FRONT_OF: -1}
BY_DISTANCE = {Relation.CLOSEST_TO: 1, Relation.FARTHEST_FROM: -1}


def gap(a: Box, b: Box) -> float:
    """The distance between two boxes' nearest edges."""
    shared = a.intersect(b)
    return math.hypot(max(shared.x0 - shared.x1, 0), max(shared.y0 - shared.y1, 0))


def distance(a: Box, b: Box) -> float:
    return (gap(a, b) + math.dist(a.centre, b.centre)) / 2


def closeness(relation: Relation, a: Box, b: Box) -> float:
    """0 for two boxes in one place, and falling with their distance in the second's sizes.

    What is behind something is also in line with it.
    """
    aside = 2 * abs(a.centre[0] - b.centre[0]) * (relation in IN_DEPTH)
    return -math.log1p((distance(a, b) + aside) / _size(b))


def holds(relation: Relation, box: Box, anchors: Sequence[Box], loosely: bool = False) -> bool:
    """In the image plane. For `behind` and `in front of`, whether they are in line."""
    slack = _SLACK * _size(box) * loosely
    if relation is Relation.BETWEEN:
        return _between(box, anchors[0], anchors[1], slack)
    return _TESTS[relation](box, anchors[0], slack)


def is_beyond(relation: Relation, log_ratio: float, least: float = _DEPTH_MARGIN) -> bool:
    """`log_ratio` is of the subject's distance to the other's."""
    return IN_DEPTH[relation] * log_ratio > least


def row_margin(a: Box, b: Box, view: Box) -> float:
    """With no depth, two things whose feet are this near in the picture stand side by side."""
    return max(min(a.height, b.height) / view.height / 8, _DEPTH_MARGIN)


def hides_its_foot(a: Box, b: Box) -> bool:
    """Whether one is small and over the other, so that where they stand tells nothing of depth."""
    small, large = sorted([a, b], key=lambda box: box.area)
    return small.share_inside(large) > 0.5 and small.area < large.area / 3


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
    is_sunk = a.share_inside(b.padded(slack, slack)) >= 0.35 and b.x0 < a.centre[0] < b.x1
    is_deep = b.y0 + b.height / 4 - slack <= a.y1 <= b.y1 + slack
    return is_sunk and is_deep and a.intersect(b).area < 0.9 * b.area


def _in_sight_line(a: Box, b: Box, slack: float) -> bool:
    """Within a cone that widens with the height between them."""
    aside = max(a.x0 - b.x1, b.x0 - a.x1)
    return aside <= slack + min(a.width, b.width) / 2 + abs(a.y1 - b.y1) / 2


def _riding(a: Box, b: Box, slack: float) -> bool:
    """Astride it or standing on it: over its middle, and not wholly above it."""
    is_over = abs(a.centre[0] - b.centre[0]) <= max(a.width, b.width) / 2 + slack
    return is_over and a.centre[1] < b.centre[1] and a.y1 >= b.y0 - slack


def _next_to(a: Box, b: Box, slack: float) -> bool:
    """The gap is measured by the smaller of the two: not all of a yard is next to its tree."""
    small, large = sorted([_size(a), _size(b)])
    return a.share_inside(b) < 0.8 and gap(a, b) <= (small + min(large, 1.5 * small)) / 2 + slack


def _holding(a: Box, b: Box, slack: float) -> bool:
    return b.share_inside(a.padded(a.width / 10 + slack, a.height / 20 + slack)) >= 0.15


def _between(box: Box, a: Box, b: Box, slack: float) -> bool:
    line, offset = np.subtract(b.centre, a.centre), np.subtract(box.centre, a.centre)
    length = max(float(np.hypot(*line)), 1)
    along, aside = offset @ line / length, abs(line[0] * offset[1] - line[1] * offset[0]) / length
    return bool(0 < along < length and aside <= max(_size(box), length / 4) + slack)


def _mirrored(box: Box) -> Box:
    return Box(-box.x1, box.y0, -box.x0, box.y1)


_TESTS: dict[Relation, Callable[[Box, Box, float], bool]] = {
    Relation.LEFT_OF: _left_of,
    Relation.RIGHT_OF: lambda a, b, slack: _left_of(_mirrored(a), _mirrored(b), slack),
    Relation.ABOVE: _above,
    Relation.BELOW: _below,
    Relation.ON: _on,
    Relation.IN: _in,
    Relation.SUPPORTING: lambda a, b, slack: _on(b, a, slack),
    Relation.CONTAINING: lambda a, b, slack: _in(b, a, slack),
    Relation.NEXT_TO: _next_to,
    Relation.BEHIND: _in_sight_line,
    Relation.IN_FRONT_OF: _in_sight_line,
    Relation.RIDING: _riding,
    Relation.HOLDING: _holding,
    Relation.HELD_BY: lambda a, b, slack: _holding(b, a, slack),
    Relation.CLOSEST_TO: lambda a, b, slack: b.share_inside(a) < 0.8 and a.iou(b) < 0.7,
    Relation.FARTHEST_FROM: lambda a, b, slack: a.iou(b) < 0.7,
    Relation.TOUCHING: lambda a, b, slack: gap(a, b) <= slack / 2 and b.share_inside(a) < 0.8,
}
