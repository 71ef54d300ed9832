"""Detectors give one object several boxes: a part, the whole, a group. This keeps one."""

import math
from collections.abc import Callable, Collection, Mapping

from orvos_core.tracking.events.log import EventKind
from orvos_core.tracking.objects import TrackedObject
from orvos_core.tracking.overlaps import overlapping
from orvos_core.types.geometry import Box

SURE_DETECTION = 0.9
_CLEAR_ODDS = 3.0
_CONFIDENCE_LEAD = 1.5
_HOLDER_LEAD = 1.0
_WHOLE_LEAD = 1.5
_TWO_OBJECTS_IOU = 0.6
_MAX_DOUBTFUL_RATIO = 3
_MAX_PART_RATIO = 12


def distinct(
    odds: Mapping[TrackedObject, float],
    confidence: Callable[[TrackedObject], float],
    sure: Collection[TrackedObject],
    held: Collection[TrackedObject],
) -> list[TrackedObject]:
    """The cat and not its sofa, the whole cat and not its head, the blocks and not their row.

    Two that are `sure` stay two, as a child in front of its mother does.
    """
    near = overlapping(odds, odds)

    def strength(one: TrackedObject) -> tuple[bool, float]:
        is_whole = one in held and not any(
            odds[o] > 0 and o.box.area > one.box.area and o.nests(one) for o in near[one]
        )
        lead = (
            _HOLDER_LEAD * (one in held)
            + _WHOLE_LEAD * is_whole
            + _CONFIDENCE_LEAD * confidence(one)
        )
        lead += min(odds[one], _CLEAR_ODDS) + math.log(one.box.area) / 3
        return not one.misses or one in held, lead

    def covers(a: TrackedObject, b: TrackedObject) -> bool:
        """A table that hardly passes for a block is not the whole of which a block is a part."""
        is_doubtful = odds[a] < 0 and a.box.area > _MAX_DOUBTFUL_RATIO * b.box.area
        are_sure = all(one in sure and not one.misses for one in (a, b))
        lies_on_it = (
            b.can_be_handled and b.history.is_free and a.box.area > _MAX_PART_RATIO * b.box.area
        )
        are_two = is_doubtful or lies_on_it or (are_sure and a.box.iou(b.box) < _TWO_OBJECTS_IOU)
        return a.nests(b) and not are_two

    # A plate passes for the block that was put on it.
    carried = [one for one in odds if odds[one] > -1 and _was_carried(one)]
    holders = {
        one
        for one in odds
        if one not in sure
        and not _was_carried(one)
        and any(one.nests(c) and one.box.area > 2 * c.box.area for c in carried)
    }
    kept: dict[TrackedObject, None] = {}
    for one in sorted((one for one in odds if one not in holders), key=strength, reverse=True):
        is_one = one in held or confidence(one) >= SURE_DETECTION
        is_covered = any(other in kept and covers(other, one) for other in near[one])
        if not is_covered and (is_one or not _is_group(one, {o: odds[o] for o in near[one]})):
            kept[one] = None
    return list(kept)


def _was_carried(one: TrackedObject) -> bool:
    return one.can_be_handled and one.history.first(EventKind.PICKED_UP) is not None


def _is_group(one: TrackedObject, odds: Mapping[TrackedObject, float]) -> bool:
    """Whether it is mostly filled by separate boxes that fit."""
    members: list[Box] = []
    fitting = [other for other in odds if odds[other] > 0]
    for box in (other.box for other in sorted(fitting, key=lambda other: -odds[other])):
        is_inside = box.share_inside(one.box) > 0.8 and box.area < 0.6 * one.box.area
        if is_inside and all(box.intersect(m).area < min(box.area, m.area) / 3 for m in members):
            members.append(box)
    return len(members) > 1 and sum(box.area for box in members) > one.box.area / 2
