"""A snapshot of what a camera sees, and has seen."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from orvos_core.tracking.events.log import ObjectHistory
from orvos_core.tracking.motion import FrameMotion
from orvos_core.types.geometry import Box, Floats, Image, Mask, Vector
from orvos_core.video.frames import Picture

StampedT = TypeVar("StampedT", bound=tuple[float, Any])
_TRAIL_S, _TRAIL_STEP_S, _MAX_TRAIL = 30.0, 0.2, 160


@dataclass(frozen=True, eq=False)
class Crop:
    """An object's pixels. It is replaced only when the object's look changes, so whatever the
    networks make of it is worked out once, and is the same whoever asks first."""

    picture: Picture
    box: Box
    embedding: Callable[[], Floats]


@dataclass(frozen=True, eq=False)
class Look:
    """An object as one frame showed it."""

    box: Box
    colours: Floats
    descriptor: Floats
    """The detector's own embedding, which costs nothing. Both are unit vectors."""
    evidence: Any
    """What the detectors made of it, for any name that is asked later."""
    crop: Crop | None = None
    """None if its picture could not be kept."""


class Waypoint(NamedTuple):
    stamp_s: float
    box: Box


def with_latest(trail: tuple[StampedT, ...], latest: StampedT) -> tuple[StampedT, ...]:
    """The last half minute, with a few entries a second. Each begins with its stamp."""
    stamp_s = latest[0]
    if trail and trail[-1][0] // _TRAIL_STEP_S == stamp_s // _TRAIL_STEP_S:
        trail = trail[:-1]
    return (*(entry for entry in trail if stamp_s - entry[0] < _TRAIL_S), latest)[-_MAX_TRAIL:]


@dataclass(frozen=True, eq=False)
class TrackedObject:
    id: int
    box: Box
    extent: Box
    """The box, with any part that has slid out of the frame."""
    history: ObjectHistory
    label: str = ""
    """The everyday noun that has fitted it best."""
    score: float = 0.0
    """How surely it is a thing in its own right, from 0 to 1."""
    is_agent: bool = False
    """A person, a hand or a robot's arm."""
    can_be_handled: bool = True
    """False for the background, and for boxes on parts of things."""
    misses: int = 0
    """Updates since a detector had a box for it."""
    hidden_s: float = math.inf
    """Of one that has gone: for how long, if it went from inside the view and in this shot."""
    crop: Crop | None = None
    looks: tuple[Look, ...] = ()
    """The reservoir's read of its past looks."""
    trail: tuple[Waypoint, ...] = ()
    """Where it was lately seen, oldest first."""
    mask: Mask | None = None
    """Of a part or a region, which a box would not describe."""
    place: Vector | None = None
    """Where it was last detected, in the fixed frame."""
    parent_id: int | None = None
    """The object that it is a part of, or the stack that it is an item of."""
    is_one_thing: bool = True
    """False for a part, and for a stack."""
    may_be_back: bool = False
    """Its id is new, and may yet give way to that of one that was lost."""

    @property
    def share_in_view(self) -> float:
        return self.box.area / self.extent.area

    def nests(self, other: "TrackedObject") -> bool:
        return self.box.nests(other.box)


@dataclass(frozen=True)
class Scene:
    view: Box
    time_s: float
    objects: tuple[TrackedObject, ...]
    gone: tuple[TrackedObject, ...] = ()
    """Those that are hidden or have left, as they last were."""
    motion: FrameMotion | None = None
    """Of the last step. A shot's first frame cannot show any."""
    thumbnails: tuple[tuple[float, Image], ...] = ()
    """Of the frames in the objects' trails, with their stamps."""
    notes: frozenset[str] = field(default_factory=frozenset)
    """Limits that it has reached, for every result to tell."""
