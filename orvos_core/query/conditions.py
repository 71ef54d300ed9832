"""The conditions of a program. Each adds one verdict to every candidate."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from orvos_core.config.select import SelectConfig
from orvos_core.query import motions, ordering, relations
from orvos_core.query.inspector import Inspector
from orvos_core.query.past import as_it_was, is_no_load, tells_of_events
from orvos_core.query.program import (
    Describe,
    Filter,
    Motion,
    Node,
    Not,
    Order,
    Rank,
    Relate,
    Relation,
)
from orvos_core.query.ranging import apparent_range, log_ranges
from orvos_core.query.ranker import log_chance
from orvos_core.query.reading import MOTION_PHRASES, condition_name, read_out
from orvos_core.query.selection import Candidate, SelectionMemory, Verdict
from orvos_core.tracking.events.log import EventKind
from orvos_core.tracking.objects import Scene, TrackedObject
from orvos_core.types.geometry import Box, box_array, pairwise_ious

SAME_OBJECT_IOU = 0.7
_COUNTS = 0.02
"""The least weight of a candidate on which a costly condition is tested."""
_FAILED = 0.1
"""The least chance that the ranker is told of. The gate sees to what is below it."""
_HIDDEN_S = 2.0
_TAKEN_IOU = 0.2
_TWIN_IOU = 0.5
_UNLIKELY_PLACE = 0.05
_POSSIBLE_PLACE = 0.2
_AGAINST_A_VERB = 0.02
_ANCHOR_WEIGHT = 0.1
"""A sentence takes its other object for granted, so the best candidate needs little evidence."""
_MAX_ANCHORS = 24


@dataclass(frozen=True)
class Facts:
    scene: Scene
    inspector: Inspector
    config: SelectConfig
    past: SelectionMemory
    settled: Mapping[Describe, Mapping[int, float]] = field(default_factory=dict)
    memory: SelectionMemory = field(default_factory=SelectionMemory)
    """For the next scene."""
    notes: set[str] = field(default_factory=set)
    """For the reading."""
    measured: dict[Node, dict[tuple[TrackedObject, ...], tuple[float, float]]] = field(
        default_factory=dict
    )
    """The chance and the closeness of each relation's pairs, for every pass over the tree."""

    def log_ranges(self, objects: Sequence[TrackedObject]) -> dict[TrackedObject, float]:
        ranges, source = log_ranges(objects, self.inspector, self.scene.view)
        self.notes.update([source] if ranges else [])
        return ranges


class Anchors(NamedTuple):
    ranked: list[Candidate]
    why_not: str

    @property
    def weights(self) -> dict[Candidate, float]:
        """Those that count, each against the best."""
        best = max((one.weight for one in self.ranked), default=0)
        likely = [one for one in self.ranked if one.weight > best * _ANCHOR_WEIGHT]
        return {c: c.weight / best for c in likely[:_MAX_ANCHORS] if best >= _ANCHOR_WEIGHT}


def is_an_order(node: Node) -> bool:
    return isinstance(node, Rank) or (
        isinstance(node, Relate) and (node.relation in relations.BY_DISTANCE or bool(node.when))
    )


def counting(candidates: list[Candidate]) -> dict[TrackedObject, float]:
    """The weights of those that are worth comparing."""
    return {one.object: one.weight for one in candidates if one.weight > _COUNTS}


def with_condition(one: Candidate, verdict: Verdict, **features: float) -> Candidate:
    return one.given(verdict, condition=log_chance(max(verdict.weight, _FAILED)), **features)


def filtered(node: Filter, candidates: list[Candidate], context: Facts) -> list[Candidate]:
    def tested(one: Candidate) -> Candidate:
        history, now_s = one.object.history, context.scene.time_s
        if node.motion:
            name = MOTION_PHRASES[node.motion]
            chance = float(motions.shows(history, node.motion, now_s, context.config))
            chance *= not (tells_of_events(node) and is_no_load(node, one.object))
            if node.motion is Motion.HELD and not chance:
                chance = float(_seems_held(one.object, context.scene))
        else:
            name, text = f'marked "{node.text}"', node.text or ""
            chance = context.inspector.text_match(text, one.object) if one.weight > _COUNTS else 0
        if not node.soft:
            return with_condition(one, Verdict(name, chance, chance > 0.5, chance))
        chance = max(chance, _AGAINST_A_VERB) if history.movement or node.text else 0.5
        return one.given(Verdict(name, chance, True, 1), leaning=log_chance(chance))

    return list(map(tested, candidates))


def _seems_held(one: TrackedObject, scene: Scene) -> bool:
    """From the boxes alone, for what has not been seen to move or to rest: as in a photograph."""
    if one.history.is_free or one.is_agent or any(o.history.is_held for o in scene.objects):
        return False
    agents = (o.box for o in scene.objects if o.label in ("person", "hand") and o.is_agent)
    return any(relations.holds(Relation.HOLDING, box, [one.box]) for box in agents)


def excluding(node: Not, candidates: list[Candidate], excluded: list[Candidate]) -> list[Candidate]:
    name = f"other than {read_out(node.excluded)}"
    boxes = (box_array([one.object.box for one in some]) for some in (candidates, excluded))
    are_near = dict(zip(candidates, pairwise_ious(*boxes), strict=True))

    def tested(one: Candidate) -> Candidate:
        near = (excluded[i] for i in are_near[one].nonzero()[0])
        twins = [c for c in near if c.object.box.iou(one.object.box) >= _TWIN_IOU]
        twin = max(twins, key=lambda c: (c.object is one.object, c.weight), default=None)
        if twin is None:
            return one.given(Verdict.certain(name, True))
        own = {verdict.condition for verdict in one.verdicts}
        added = [verdict for verdict in twin.verdicts if verdict.condition not in own]
        weight = 1 - math.prod(verdict.weight for verdict in added)
        chance = 1 - math.prod(verdict.chance for verdict in added)
        passes = weight > 0.5 and not all(verdict.passes for verdict in added)
        one = replace(one, in_doubt=one.in_doubt | twin.in_doubt)
        return with_condition(one, Verdict(name, chance, passes, weight))

    return list(map(tested, candidates))


def ordered(
    node: Rank, candidates: list[Candidate], number: int | None, nested: bool, context: Facts
) -> list[Candidate]:
    """`nested` in another order, "on the left" is the left half of the candidates."""
    weights = counting(candidates)
    if node.when and any(map(_may_be_any, (one for one, w in weights.items() if w > 0.5))):
        weights = {}
    if tells_of_events(node):
        weights = {one: weight for one, weight in weights.items() if not is_no_load(node, one)}
    view = context.scene.view
    # The first to move is still the first after it has left, and the left cup is still there
    # behind a passing hand: no other takes its place.
    passed, is_event = context.memory.passed[node.of], node.by in ordering.EVENTS
    weights |= {
        one: 1.0
        for one in context.scene.gone
        if one.id in passed and (is_event or _keeps_its_place(one, weights))
    }
    keys: ordering.Keys = {}
    if node.when and node.by not in ordering.EVENTS:
        keys = _former_keys(node, weights, view)
    elif node.by in ordering.BY_RANGE:
        sign, ranges = ordering.BY_RANGE[node.by], context.log_ranges(list(weights))
        keys = {one: sign * x / ordering.RANGE_STEP for one, x in ranges.items()}
    elif node.by is not Order.MIDDLE:
        keys = ordering.keys(list(weights), node.by, view)
    elif weights:
        keys = ordering.from_the_middle(weights, view, node.soft)
    name = condition_name(node)
    if number is None and node.place == 1 and (node.soft or not nested):
        is_absolute = node.by in ordering.DIRECTIONS and not nested
        return first_half(name, candidates, keys, weights, 0 if is_absolute else None)
    first = node.place - 1
    places = range(first, first + (number or 1))
    return placed(node, name, candidates, keys, weights, places, node.soft, context)


def _keeps_its_place(hidden: TrackedObject, others: Iterable[TrackedObject]) -> bool:
    """Unless it has been gone for long, or has turned up under another id."""
    is_taken = any(one.box.iou(hidden.box) > _TAKEN_IOU for one in others)
    return hidden.hidden_s <= _HIDDEN_S and not is_taken


def _may_be_any(one: TrackedObject) -> bool:
    """It turned up from behind something, so it may be one of the others, whose track was lost."""
    history = one.history
    return history.first(EventKind.CAME_OUT_OF) == history.seen_s


def _former_keys(node: Rank, weights: dict[TrackedObject, float], view: Box) -> ordering.Keys:
    now = {was: one for one in weights if (was := as_it_was(one, node.when))}
    keys: ordering.Keys = {}
    if node.by in ordering.BY_RANGE:
        scale = ordering.BY_RANGE[node.by] / ordering.RANGE_STEP
        keys = {was: scale * apparent_range(was.box, view) for was in now}
    elif node.by is not Order.MIDDLE:
        keys = ordering.keys(list(now), node.by, view)
    elif now:
        keys = ordering.from_the_middle({was: weights[now[was]] for was in now}, view, node.soft)
    return {now[was]: key for was, key in keys.items()}


def placed(
    node: Node,
    name: str,
    candidates: list[Candidate],
    keys: ordering.Keys,
    weights: dict[TrackedObject, float],
    places: range,
    soft: bool,
    context: Facts,
) -> list[Candidate]:
    held = context.past.passed.get(node, frozenset()) if places == range(1) else frozenset()
    feature = "soft_order" if soft else "order"
    keys = {one: key - (one.id in held) for one, key in keys.items()}
    chances = ordering.chances_at(places, keys, weights, soft) if keys else {}
    doubts = frozenset().union(
        *(c.in_doubt for c in candidates if chances.get(c.object, 0) > _UNLIKELY_PLACE)
    )

    def tested(one: Candidate) -> Candidate:
        chance = chances.get(one.object, 0)
        passes = chance > (_UNLIKELY_PLACE if soft else _POSSIBLE_PLACE)
        one = replace(one, in_doubt=one.in_doubt | doubts) if passes else one
        return one.given(Verdict(name, chance, passes, chance), **{feature: log_chance(chance)})

    return list(map(tested, candidates))


def first_half(
    name: str,
    candidates: list[Candidate],
    keys: ordering.Keys,
    weights: dict[TrackedObject, float],
    middle: float | None,
) -> list[Candidate]:
    """Those before `middle`, which is by default midway between the first and the last."""
    if middle is None:
        counted = [key for one, key in keys.items() if weights[one] > 0.5] or [math.inf]
        middle = (min(counted) + max(counted)) / 2
    return [
        one.given(Verdict.certain(name, one.object in keys and keys[one.object] <= middle))
        for one in candidates
    ]
