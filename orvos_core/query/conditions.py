"""The conditions of a program. Each adds one verdict to every candidate."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from orvos_core.config.select import SelectConfig
from orvos_core.query import motions, ordering, relations
from orvos_core.query.inspector import Inspector
from orvos_core.query.program import Filter, Node, Not, Order, Rank, Relate, Relation
from orvos_core.query.ranging import log_ranges
from orvos_core.query.ranker import log_chance
from orvos_core.query.reading import read_out
from orvos_core.query.selection import Candidate, Memory, Verdict
from orvos_core.scene.objects import Scene, TrackedObject

_SAME_OBJECT_IOU = 0.7
_COUNTS = 0.02
"""The least weight of a candidate on which a costly condition is tested."""
_ANCHOR_WEIGHT = 0.05
"""A sentence takes its other object for granted, so the best candidate needs little evidence."""
_UNLIKELY_PLACE = 0.05
_AGAINST_A_VERB = 0.02
_LOOSELY = 0.6


@dataclass(frozen=True)
class Context:
    scene: Scene
    inspector: Inspector
    config: SelectConfig
    past: Memory
    memory: Memory = field(default_factory=Memory)
    """For the next scene."""
    notes: set[str] = field(default_factory=set)
    """For the reading."""
    missing: dict[Node, str] = field(default_factory=dict)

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
        if best < _ANCHOR_WEIGHT:
            return {}
        return {c: c.weight / best for c in self.ranked if c.weight > best * _ANCHOR_WEIGHT}


def is_an_order(node: Node) -> bool:
    return isinstance(node, Rank) or (
        isinstance(node, Relate) and node.relation in relations.BY_DISTANCE
    )


def filtered(node: Filter, candidates: list[Candidate], context: Context) -> list[Candidate]:
    def tested(one: Candidate) -> Candidate:
        if node.motion:
            name, scene = motions.PHRASES[node.motion], context.scene
            chance = float(
                motions.shows(one.object.history, node.motion, scene.time_s, context.config)
            )
        else:
            name, text = f'marked "{node.text}"', node.text or ""
            chance = context.inspector.text_match(text, one.object) if one.weight > _COUNTS else 0
        if node.soft:
            chance = max(chance, _AGAINST_A_VERB)
            return one.given(Verdict(name, chance, True, 1), condition=log_chance(chance))
        return one.given(Verdict(name, chance, chance > 0.5, chance), condition=log_chance(chance))

    return list(map(tested, candidates))


def excluding(node: Not, candidates: list[Candidate], excluded: list[Candidate]) -> list[Candidate]:
    def tested(one: Candidate) -> Candidate:
        twins = [c for c in excluded if c.object.box.iou(one.object.box) >= _SAME_OBJECT_IOU]
        twin = max(twins, key=lambda c: c.weight, default=None)
        name = f"other than {read_out(node.excluded)}"
        if twin is None:
            return one.given(Verdict.certain(name, True))
        own = {verdict.condition for verdict in one.verdicts}
        added = [verdict for verdict in twin.verdicts if verdict.condition not in own]
        weight = 1 - math.prod(verdict.weight for verdict in added)
        chance = 1 - math.prod(verdict.chance for verdict in added)
        passes = weight > 0.5 and not all(verdict.passes for verdict in added)
        one = replace(one, in_doubt=one.in_doubt | twin.in_doubt)
        return one.given(Verdict(name, chance, passes, weight), condition=log_chance(weight))

    return list(map(tested, candidates))


def ordered(
    node: Rank, candidates: list[Candidate], number: int | None, nested: bool, context: Context
) -> list[Candidate]:
    """`nested` in another order, "on the left" is the left half of the candidates."""
    weights = {one.object: one.weight for one in candidates if one.weight > _COUNTS}
    view = context.scene.view
    if node.by in ordering.EVENTS:
        # The first to move is still the first after it has left: no other takes its place.
        passed = context.memory.passed[node.of]
        weights |= {one: 1.0 for one in context.scene.gone if one.id in passed}
    keys: ordering.Keys = {}
    if node.by in ordering.BY_RANGE:
        sign, ranges = ordering.BY_RANGE[node.by], context.log_ranges(list(weights))
        keys = {one: sign * x / ordering.RANGE_STEP for one, x in ranges.items()}
    elif node.by is not Order.MIDDLE:
        keys = ordering.keys(list(weights), node.by, view)
    elif weights:
        keys = ordering.from_the_middle(weights, view, node.soft)
    name = node.by.value.replace("_", " ")
    name = f"the {name} one" if node.place == 1 else f"number {node.place} by {name}"
    if number is None and node.place == 1 and (node.soft or not nested):
        is_absolute = node.by in ordering.DIRECTIONS and not nested
        return _first_half(name, candidates, keys, weights, 0 if is_absolute else None)
    first = node.place - 1
    places = range(first, first + (number or 1))
    return _placed(node, name, candidates, keys, weights, places, node.soft, context)


def related(
    node: Relate,
    candidates: list[Candidate],
    anchors: list[Anchors],
    number: int | None,
    context: Context,
) -> list[Candidate]:
    relation, groups = node.relation, [anchor.weights for anchor in anchors]
    name = f"{relations.PHRASES[relation]} {' and '.join(map(read_out, node.anchors))}"
    if not all(groups):
        failure = "; ".join(
            a.why_not for a, group in zip(anchors, groups, strict=True) if not group
        )
        doubts = frozenset().union(*(c.in_doubt for a in anchors for c in a.ranked[:1]))
        verdict = Verdict.certain(name, False, failure)
        return [replace(c, in_doubt=doubts).given(verdict) for c in candidates]
    if relation in relations.BY_DISTANCE:
        return _by_distance(node, name, candidates, groups[0], number, context)
    ranges = {}
    if relation in relations.IN_DEPTH:
        counting = [c for c in candidates if c.weight > _COUNTS]
        ranges = context.log_ranges([c.object for c in (*counting, *groups[0])])

    def tested(one: Candidate) -> Candidate:
        box, held = one.object.box, one.object.id in context.past.passed.get(node, ())
        best: tuple[float, float, tuple[Candidate, ...]] = 0, -1, ()
        for others in itertools.product(*groups):
            boxes = [other.object.box for other in others]
            if any(
                a.iou(b) >= _SAME_OBJECT_IOU for a, b in itertools.combinations([box, *boxes], 2)
            ):
                continue
            chance = float(relations.holds(relation, box, boxes, held)) or _LOOSELY * (
                relation in _VAGUE and relations.holds(relation, box, boxes, True)
            )
            if ranges:
                chance *= one.object in ranges and relations.is_beyond(
                    relation, ranges[one.object], ranges[others[0].object]
                )
            chance *= math.prod(group[other] for group, other in zip(groups, others, strict=True))
            closeness = relations.closeness(box, boxes[0])
            if log_chance(chance) + closeness > log_chance(best[0]) + best[1] or not best[2]:
                best = chance, closeness, others
        chance, closeness, others = best
        doubts = frozenset().union(*(other.in_doubt for other in others if chance))
        return replace(one, in_doubt=one.in_doubt | doubts).given(
            Verdict(name, chance, chance > 0.5, chance),
            condition=log_chance(chance),
            closeness=closeness,
        )

    return list(map(tested, candidates))


_VAGUE = {Relation.NEXT_TO, Relation.BETWEEN, Relation.ABOVE, Relation.BELOW, Relation.HELD_BY}
_VAGUE |= {Relation.HOLDING, Relation.RIDING, Relation.BEHIND, Relation.IN_FRONT_OF}


def _by_distance(
    node: Relate,
    name: str,
    candidates: list[Candidate],
    anchors: dict[Candidate, float],
    number: int | None,
    context: Context,
) -> list[Candidate]:
    weights = {one.object: one.weight for one in candidates if one.weight > _COUNTS}
    boxes = [anchor.object.box for anchor, weight in anchors.items() if weight > 0.5]
    scale = relations.BY_DISTANCE[node.relation] / ordering.place_step(context.scene.view)
    keys = {
        one: scale * min(relations.distance(one.box, box) for box in others)
        for one in weights
        if (others := [box for box in boxes if box.iou(one.box) < _SAME_OBJECT_IOU])
    }
    if number is None:
        return _first_half(name, candidates, keys, weights, None)
    return _placed(node, name, candidates, keys, weights, range(number), False, context)


def _placed(
    node: Node,
    name: str,
    candidates: list[Candidate],
    keys: ordering.Keys,
    weights: dict[TrackedObject, float],
    places: range,
    soft: bool,
    context: Context,
) -> list[Candidate]:
    held = context.past.passed.get(node, frozenset()) if places == range(1) else frozenset()
    keys = {one: key - (one.id in held) for one, key in keys.items()}
    chances = ordering.chances_at(places, keys, weights, soft) if keys else {}
    winners = sorted(chances, key=lambda one: -chances[one] * weights[one])[: len(places)]
    doubts = frozenset().union(
        *(c.in_doubt for c in candidates if chances.get(c.object, 0) > _UNLIKELY_PLACE)
    )

    def tested(one: Candidate) -> Candidate:
        chance = chances.get(one.object, 0)
        passes = chance > (_UNLIKELY_PLACE if soft else 0.2) and (soft or one.object in winners)
        one = replace(one, in_doubt=one.in_doubt | doubts) if passes else one
        return one.given(Verdict(name, chance, passes, chance), order=log_chance(chance))

    return list(map(tested, candidates))


def _first_half(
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
