"""Conditions on what has happened between two objects, and on where things were."""

from dataclasses import replace
from typing import NamedTuple

from orvos_core.query.program import Filter, Motion, Node, Rank, Relate, Relation, When, subject_of
from orvos_core.tracking.events.log import Event, EventKind
from orvos_core.tracking.objects import TrackedObject

_HANDLED = Motion.HAS_MOVED, Motion.HELD, Motion.PICKED_UP, Motion.PUT_DOWN, Motion.TOUCHED


class Deed(NamedTuple):
    kind: EventKind
    is_subjects: bool
    """Whether the event is in the subject's log. Otherwise it is in the other object's."""

    @property
    def is_an_agents(self) -> bool:
        return self.kind not in (EventKind.WENT_INTO, EventKind.CAME_OUT_OF)


DEEDS = {
    Relation.TOUCHED: Deed(EventKind.TOUCHED, False),
    Relation.TOUCHED_BY: Deed(EventKind.TOUCHED, True),
    Relation.MOVED: Deed(EventKind.PICKED_UP, False),
    Relation.MOVED_BY: Deed(EventKind.PICKED_UP, True),
    Relation.PICKED_UP: Deed(EventKind.PICKED_UP, False),
    Relation.PICKED_UP_BY: Deed(EventKind.PICKED_UP, True),
    Relation.PUT_DOWN: Deed(EventKind.PUT_DOWN, False),
    Relation.PUT_DOWN_BY: Deed(EventKind.PUT_DOWN, True),
    Relation.WENT_INTO: Deed(EventKind.WENT_INTO, True),
    Relation.TOOK_IN: Deed(EventKind.WENT_INTO, False),
    Relation.CAME_OUT_OF: Deed(EventKind.CAME_OUT_OF, True),
    Relation.LET_OUT: Deed(EventKind.CAME_OUT_OF, False),
}


def tells_of_handling(node: Node) -> bool:
    match node:
        case Relate():
            return node.relation in DEEDS or node.relation in (Relation.HELD_BY, Relation.TOUCHING)
        case Filter():
            return node.motion in _HANDLED
        case Rank():
            return node.by.value.startswith(("moved", "picked_up", "put_down", "touched"))
    return False


def tells_of_events(node: Filter | Rank) -> bool:
    name = (node.by if isinstance(node, Rank) else node.motion) or ""
    return tells_of_handling(node) or "entered" in name or name is Motion.RETURNED


def is_no_load(node: Node, one: TrackedObject) -> bool:
    """ "The thing that moved" is not the robot's arm, a part of it, or the table behind it."""
    is_thing = one.can_be_handled or (one.is_agent and one.label == "person")
    return not (is_thing or subject_of(node).noun)


def events_of(one: TrackedObject, deed: Deed) -> list[Event]:
    return [event for event in one.history.events if event.kind is deed.kind]


def as_it_was(one: TrackedObject, when: When | None) -> TrackedObject | None:
    """With the box that it had at the start, or before it last moved. None if it came later."""
    history = one.history
    if when is None:
        return one
    if when is When.FIRST and history.first(EventKind.ENTERED) is not None:
        return None
    box = (history.first_box if when is When.FIRST else history.earlier_box) or one.box
    return replace(one, box=box, extent=box)
