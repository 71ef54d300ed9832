"""Tests a `Relate`: each candidate against every candidate for its other objects."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orvos_core.perception.vocabulary import head_of, meanings
from orvos_core.query import gate, measuring, ordering, relations
from orvos_core.query.conditions import (
    SAME_OBJECT_IOU,
    Anchors,
    Facts,
    counting,
    first_half,
    placed,
    with_condition,
)
from orvos_core.query.handling import by_events, in_contact
from orvos_core.query.past import DEEDS, as_it_was
from orvos_core.query.program import Relate, Relation, subject_of
from orvos_core.query.ranging import FROM_IMAGE
from orvos_core.query.ranker import log_chance
from orvos_core.query.reading import condition_name
from orvos_core.query.selection import Candidate, Verdict
from orvos_core.tracking.objects import TrackedObject

_LOOSELY = 0.6
_CONTACTS = {Relation.HOLDING, Relation.HELD_BY, Relation.TOUCHING}
_EXACT = {Relation.IN, Relation.CONTAINING, Relation.LEFT_OF, Relation.RIGHT_OF}


def related(
    node: Relate,
    candidates: list[Candidate],
    anchors: list[Anchors],
    number: int | None,
    context: Facts,
) -> list[Candidate]:
    groups = [anchor.weights for anchor in anchors]
    name = condition_name(node)
    if node.relation in DEEDS:
        return by_events(node, name, candidates, groups[0], number, context)
    contacts = _contacts(node, candidates, groups[0], context)
    if not all(groups) and not any(contacts.values()):
        failure = "; ".join(anchor.why_not for anchor in anchors if not anchor.weights)
        doubts = frozenset().union(*(c.in_doubt for a in anchors for c in a.ranked[:1]))
        verdict = Verdict.certain(name, False, failure)
        return [replace(one, in_doubt=doubts).given(verdict) for one in candidates]
    if node.relation in relations.BY_DISTANCE:
        return _by_distance(node, name, candidates, groups[0], number, context)
    ranges: dict[TrackedObject, float] = {}
    if node.relation in relations.IN_DEPTH:
        ranges = context.log_ranges([*counting(candidates), *(one.object for one in groups[0])])

    # With no noun of its own, the subject is known by its other object alone, and is not one.
    is_unnamed = not gate.kind_gate(subject_of(node))
    if is_unnamed and subject_of(node.anchors[0]).noun:
        groups = [{c: w * min(2 * c.score, 1) ** 4 for c, w in group.items()} for group in groups]
        named = [c.object for group in groups for c in group if group[c] > 0.5]
        candidates = [one for one in candidates if one.object not in named]

    if is_compared := node.relation in measuring.COMPARISONS:
        # Nearly anything is taller than one look-alike or another, so only the surest counts.
        groups = [{max(groups[0], key=lambda one: (one.passes, one.weight)): 1.0}]
    measured = {} if ranges or is_compared else context.measured.setdefault(node, {})

    def option(
        one: TrackedObject, others: tuple[Candidate, ...]
    ) -> tuple[float, float, tuple[Candidate, ...]]:
        if (key := (one, *[other.object for other in others])) not in measured:
            closeness = relations.closeness(node.relation, one.box, key[1].box) * (not is_compared)
            measured[key] = _chance(node, one, key[1:], ranges, context), closeness
        chance, closeness = measured[key]
        return chance * math.prod(map(dict.__getitem__, groups, others)), closeness, others

    def tested(one: Candidate) -> Candidate:
        if (is_in_contact := contacts.get(one)) is not None or not all(groups):
            return with_condition(one, Verdict.certain(name, bool(is_in_contact)))
        options = [option(one.object, others) for others in itertools.product(*groups)]
        chance, closeness, others = max(
            options, key=lambda o: (o[0] > 0.5, log_chance(o[0]) + o[1])
        )
        doubts = frozenset().union(*(other.in_doubt for other in others if chance))
        verdict = Verdict(name, chance, chance > 0.5, chance)
        one = replace(one, in_doubt=one.in_doubt | doubts)
        return with_condition(one, verdict, closeness=closeness)

    return list(map(tested, candidates))


def _contacts(
    node: Relate, candidates: list[Candidate], anchors: Mapping[Candidate, float], context: Facts
) -> dict[Candidate, bool | None]:
    if node.relation not in _CONTACTS or node.when:
        return {}
    others = [anchor.object for anchor, weight in anchors.items() if weight > 0.5]
    return {one: in_contact(node, one.object, others, context.scene) for one in candidates}


def _chance(
    node: Relate,
    one: TrackedObject,
    others: Sequence[TrackedObject],
    ranges: Mapping[TrackedObject, float],
    context: Facts,
) -> float:
    places = [was.box for o in (one, *others) if (was := as_it_was(o, node.when))]
    if len(places) <= len(others):
        return 0
    relation, (box, *boxes) = node.relation, places
    if any(a.iou(b) >= SAME_OBJECT_IOU for a, b in itertools.combinations([box, *boxes], 2)):
        # Sauce has the box of the bowl that it fills. No everyday object does.
        noun = subject_of(node).noun
        return float(relation is Relation.IN and bool(noun and not meanings(head_of(noun))))
    if relation in measuring.COMPARISONS:
        return float(measuring.compares(relation, one, others[0], context))
    has_held = one.id in context.past.passed.get(node, ())
    chance = float(relations.holds(relation, box, boxes, has_held))
    if not chance and relation not in _EXACT:
        chance = _LOOSELY * relations.holds(relation, box, boxes, loosely=True)
    if relation not in relations.IN_DEPTH or one not in ranges:
        return chance * (relation not in relations.IN_DEPTH)
    log_ratio = ranges[one] - ranges[others[0]]
    if FROM_IMAGE not in context.notes:
        return chance * relations.is_beyond(relation, log_ratio)
    margin = relations.row_margin(box, boxes[0], context.scene.view)
    is_beyond = relations.is_beyond(relation, log_ratio, margin)
    return chance * (is_beyond or _LOOSELY * relations.hides_its_foot(box, boxes[0]))


def _by_distance(
    node: Relate,
    name: str,
    candidates: list[Candidate],
    anchors: dict[Candidate, float],
    number: int | None,
    context: Facts,
) -> list[Candidate]:
    weights = counting(candidates)
    likely = [anchor.object for anchor, weight in anchors.items() if weight > 0.5]
    boxes = [was.box for other in likely if (was := as_it_was(other, node.when))]
    scale = relations.BY_DISTANCE[node.relation] / ordering.place_step(context.scene.view)
    keys = {
        one: scale * min(relations.distance(was.box, box) for box in others)
        for one in weights
        if (was := as_it_was(one, node.when))
        and (others := [box for box in boxes if relations.holds(node.relation, was.box, [box])])
    }
    if number is None:
        return first_half(name, candidates, keys, weights, None)
    return placed(node, name, candidates, keys, weights, range(number), False, context)
