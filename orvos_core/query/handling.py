"""Tests a `Relate` against the scene's record of who has handled what."""

from collections.abc import Mapping, Set

from orvos_core.perception.vocabulary import AGENTS, head_of, meanings
from orvos_core.query.conditions import Facts, counting, placed, with_condition
from orvos_core.query.ordering import TIME_STEP_S
from orvos_core.query.past import DEEDS, events_of, is_no_load
from orvos_core.query.program import Node, Relate, Relation, When, subject_of
from orvos_core.query.selection import Candidate, Verdict
from orvos_core.tracking.objects import Scene, TrackedObject

_FAMILIES = ({"person", "hand"}, {"robot arm"})


def by_events(
    node: Relate,
    name: str,
    candidates: list[Candidate],
    anchors: Mapping[Candidate, float],
    number: int | None,
    context: Facts,
) -> list[Candidate]:
    deed, scene = DEEDS[node.relation], context.scene
    others = [anchor.object for anchor, weight in anchors.items() if weight > 0.5]

    def times(one: TrackedObject) -> list[float]:
        if not deed.is_subjects:
            events = (event for other in others for event in events_of(other, deed))
            return [e.time_s for e in events if _is(one, e.other, scene)]
        return [
            event.time_s
            for event in events_of(one, deed)
            if (deed.is_an_agents and may_be(node.anchors[0], event.other, others, scene))
            or any(_is(other, event.other, scene) for other in others)
        ]

    when = {one.object: times(one.object) for one in candidates}
    found = [with_condition(c, Verdict.certain(name, bool(when[c.object]))) for c in candidates]
    if node.when is None:
        return found
    sign, weights = 1 if node.when is When.FIRST else -1, counting(found)
    keys = {one: min(sign * s for s in when[one]) / TIME_STEP_S for one in weights}
    name, places = f"{name} {node.when.value}", range(number or 1)
    return placed(node, name, found, keys, weights, places, False, context)


def in_contact(
    node: Relate, one: TrackedObject, others: list[TrackedObject], scene: Scene
) -> bool | None:
    """Whether the scene has seen it hold, touch or be held. None leaves it to the boxes."""
    if node.relation is Relation.HOLDING or (node.relation is Relation.TOUCHING and one.is_agent):
        held = [o for o in others if _is_in_hand(o, node.relation)]
        return any(_is(one, o.history.touched_by, scene) for o in held) if held else None

    def is_handled(thing: TrackedObject) -> bool:
        agent = thing.history.touched_by
        return _is_in_hand(thing, node.relation) and may_be(node.anchors[0], agent, others, scene)

    if is_handled(one):
        return True
    is_alone = one.history.is_free and one.history.touched_by is None
    is_ruled_out = (is_alone or is_no_load(node, one)) and _names(node.anchors[0], AGENTS)
    # In a picture, anything at all can seem to be between a gripper's fingers.
    is_ruled_out |= _names(node.anchors[0], {"robot arm"}) and not subject_of(node).noun
    return False if is_ruled_out or any(map(is_handled, scene.objects)) else None


def _names(node: Node, nouns: Set[str]) -> bool:
    noun = subject_of(node).noun
    return bool(noun and not nouns.isdisjoint(meanings(head_of(noun))))


def may_be(node: Node, id_: int | None, found: list[TrackedObject], scene: Scene) -> bool:
    """Whether the agent with this id is the one meant.

    A hand is a person's and a gripper an arm's, so a bare noun takes any agent of its family.
    """
    subject = subject_of(node)
    if node != subject or subject.looks or subject.details:
        return any(_is(one, id_, scene) for one in found)
    agent = _by_id(id_, scene)
    named = set(meanings(head_of(subject.noun))) if subject.noun else AGENTS
    labels = {agent.label} if agent and agent.label in AGENTS else AGENTS
    return any(family & named and family & labels for family in _FAMILIES)


def _is_in_hand(one: TrackedObject, relation: Relation) -> bool:
    history = one.history
    return history.is_held or (relation is Relation.TOUCHING and history.touched_by is not None)


def _is(one: TrackedObject, id_: int | None, scene: Scene) -> bool:
    """Whether it has this id, or is another box on that object, or the person of that hand."""
    if one.id == id_ or not (other := _by_id(id_, scene)) or other in scene.gone:
        return one.id == id_
    is_its_hand = one.is_agent and other.is_agent and other.box.share_inside(one.box) > 0.7
    return is_its_hand or one.box.iou(other.box) >= 0.5


def _by_id(id_: int | None, scene: Scene) -> TrackedObject | None:
    return next((one for one in (*scene.objects, *scene.gone) if one.id == id_), None)
