"""Sizes and distances: in metres for a `Measure`, and against another object for a comparison."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from orvos_core.query import ordering
from orvos_core.query.conditions import SAME_OBJECT_IOU, Anchors, Facts, counting, with_condition
from orvos_core.query.inspector import Inspector
from orvos_core.query.program import Measure, Order, Quantity, Relation
from orvos_core.query.reading import condition_name
from orvos_core.query.selection import Candidate, Verdict
from orvos_core.tracking.objects import TrackedObject
from orvos_core.types.geometry import Box
from orvos_core.types.surface import Surface

_SAME_SIZE = 0.15
"""In the log of the ratio: about what two views of one object differ by."""
_GAP_POINTS = 400
_STRAY_PERCENT = 0.5
_SIZES = {
    Relation.LARGER_THAN: (None, 1),
    Relation.SMALLER_THAN: (None, -1),
    Relation.SAME_SIZE_AS: (None, 0),
    Relation.TALLER_THAN: (Quantity.HEIGHT, 1),
    Relation.SHORTER_THAN: (Quantity.HEIGHT, -1),
    Relation.WIDER_THAN: (Quantity.WIDTH, 1),
    Relation.NARROWER_THAN: (Quantity.WIDTH, -1),
    Relation.LONGER_THAN: (Quantity.LENGTH, 1),
}
_PLACES = {
    Relation.FURTHER_LEFT_THAN: Order.LEFT,
    Relation.FURTHER_RIGHT_THAN: Order.RIGHT,
    Relation.HIGHER_THAN: Order.TOP,
    Relation.LOWER_THAN: Order.BOTTOM,
}
_RANGES = {Relation.NEARER_THAN: -1, Relation.FARTHER_THAN: 1}
COMPARISONS = {*_SIZES, *_PLACES, *_RANGES}


def compares(relation: Relation, a: TrackedObject, b: TrackedObject, context: Facts) -> bool:
    """It must hold by as much as an order needs to tell the two apart."""
    if relation in _PLACES:
        keys = ordering.keys([a, b], _PLACES[relation], context.scene.view)
        return keys[b] - keys[a] > 1
    if relation in _RANGES:
        ranges = context.log_ranges([a, b])
        return _RANGES[relation] * (ranges[a] - ranges[b]) > ordering.RANGE_STEP
    (quantity, sign), inspector = _SIZES[relation], context.inspector
    surfaces = [surface for one in (a, b) if (surface := inspector.surface(one))]
    if len(surfaces) == 2:
        sizes = [_size_m(surface, quantity, inspector) for surface in surfaces]
    else:
        sizes = [_side(one.extent, quantity) for one in (a, b)]
    context.notes.add(f"size from {'depth' if len(surfaces) == 2 else 'the image'}")
    log_ratio = math.log(max(sizes[0], 1e-6) / max(sizes[1], 1e-6))
    return sign * log_ratio > ordering.SIZE_STEP if sign else abs(log_ratio) < _SAME_SIZE


def measured(
    node: Measure, candidates: list[Candidate], anchors: list[Anchors], context: Facts
) -> list[Candidate]:
    """An object with no depth on it, such as a clear one, does not pass."""
    name, inspector, likely = condition_name(node), context.inspector, counting(candidates)
    others = [one.object for a in anchors for one, weight in a.weights.items() if weight > 0.5]

    def metres(one: TrackedObject) -> float | None:
        if not (surface := inspector.surface(one) if one in likely else None):
            return None
        if not node.anchors:
            return _size_m(surface, node.quantity, inspector)
        apart = (
            inspector.surface(other) for other in others if other.box.iou(one.box) < SAME_OBJECT_IOU
        )
        return min((_gap_m(surface, other) for other in apart if other), default=None)

    def tested(one: Candidate) -> Candidate:
        if (value := metres(one.object)) is None:
            failure = anchors[0].why_not if anchors and not others else "no depth to measure it by"
            return with_condition(one, Verdict.certain(name, False, failure))
        fits = (node.at_least_m or 0) <= value <= (node.at_most_m or math.inf)
        return with_condition(one, Verdict.certain(name, fits))

    return list(map(tested, candidates))


def _size_m(surface: Surface, quantity: Quantity | None, inspector: Inspector) -> float:
    """With no quantity, the side of a square that is as large as it looks."""
    width, height, _ = surface.extent
    match quantity:
        case Quantity.DISTANCE:
            return math.hypot(*surface.position)
        case Quantity.LENGTH:
            return max(surface.oriented_box.size)
        case Quantity.HEIGHT if up := inspector.up():
            ends = np.percentile(surface.points @ up, [_STRAY_PERCENT, 100 - _STRAY_PERCENT])
            return float(np.ptp(ends))
    return _side(Box(0, 0, width, height), quantity)


def _side(box: Box, quantity: Quantity | None) -> float:
    sizes = {Quantity.WIDTH: box.width, Quantity.HEIGHT: box.height, None: math.sqrt(box.area)}
    return sizes.get(quantity, max(box.width, box.height))


def _gap_m(a: Surface, b: Surface) -> float:
    """Between their nearest points."""
    return float(cdist(*(s.points[:: len(s.points) // _GAP_POINTS + 1] for s in (a, b))).min())
