"""What has happened to an object."""

from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

from orvos_core.tracking.motion import Movement
from orvos_core.types.geometry import Box

MAX_EVENTS = 32
KEEPS_MOVING = 0.6
"""Of the speed at which it starts."""


class EventKind(str, Enum):
    ENTERED = "entered"
    LEFT = "left"
    RETURNED = "returned"
    MOVED = "moved"
    STOPPED = "stopped"
    TOUCHED = "was touched"
    PICKED_UP = "was picked up"
    PUT_DOWN = "was put down"
    WENT_INTO = "went into or behind"
    CAME_OUT_OF = "came out of"


class Event(NamedTuple):
    kind: EventKind
    time_s: float
    other: int | None = None
    """The id of the hand, person or arm that did it, or of what it went into or came out of."""


@dataclass(frozen=True)
class ObjectHistory:
    seen_s: float
    """When it was first seen. What was there when the camera began has not entered."""
    events: tuple[Event, ...] = ()
    """Oldest first. When it is full, the first of each kind stays."""
    movement: Movement | None = None
    moving: bool = False
    began_still: bool | None = None
    first_box: Box | None = None
    earlier_box: Box | None = None
    """Where it was before it last moved. Both are as the camera would see those places now."""
    is_held: bool = False
    touched_by: int | None = None
    """The id of what is holding or touching it now."""
    is_free: bool = False
    """It has been seen to stay put on its own, so it is no part of a hand or an arm."""

    def with_event(
        self, kind: EventKind, time_s: float, other: int | None = None
    ) -> "ObjectHistory":
        events = sorted([*self.events, Event(kind, time_s, other)], key=lambda e: e.time_s)
        if len(events) > MAX_EVENTS:
            kinds = [event.kind for event in events]
            del events[next(i for i, k in enumerate(kinds) if k in kinds[:i])]
        return replace(self, events=tuple(events))

    def first(self, *kinds: EventKind) -> float | None:
        return next((e.time_s for e in self.events if e.kind in kinds), None)

    def last(self, *kinds: EventKind) -> float | None:
        return next((e.time_s for e in reversed(self.events) if e.kind in kinds), None)
