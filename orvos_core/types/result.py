"""What a stream says about one frame."""

import math
from copy import copy
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from orvos_core.types.geometry import Box, Mask, Vector
from orvos_core.types.oriented_box import OrientedBox
from orvos_core.types.surface import Pose, Surface, rotated, transformed


class State(str, Enum):
    NO_QUERY = "NO_QUERY"
    SEARCHING = "SEARCHING"
    PRESENT = "PRESENT"
    ABSENT = "ABSENT"
    STALE = "STALE"
    UNSUPPORTED = "UNSUPPORTED"
    ERROR = "ERROR"

    def __str__(self) -> str:
        return self.value


class Source(str, Enum):
    """The slowest stage that saw this very frame."""

    REASONED = "REASONED"
    TRACKED = "TRACKED"
    CARRIED = "CARRIED"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True, eq=False)
class Instance:
    """One object that the query names. Its mask is never empty; sizes are in pixels."""

    id: int
    score: float
    mask: Mask
    surface: Surface | None = None
    """With depth."""
    label: str = ""
    """The query's noun for it, or the scene's. `ground` and checkpoints give none."""
    velocity: Vector | None = None
    """In metres a second, once it has had positions for a moment."""

    def at(self, surface: Surface | None, velocity: Vector | None = None) -> "Instance":
        if surface is self.surface and velocity is self.velocity:
            return self
        moved = copy(self)  # It keeps what has been worked out from the mask.
        vars(moved).update(surface=surface, velocity=velocity)
        return moved

    def with_mask(self, mask: Mask, within: Box) -> "Instance | None":
        """None for an empty one. Knowing where it lies saves a pass over the whole frame."""
        if not within.area or not (box := Box.around(mask[within.slices])).area:
            return None
        other = replace(self, mask=mask)
        vars(other)["box"] = box.moved(int(within.x0), int(within.y0))
        return other

    def transformed(self, pose: Pose | None) -> "Instance":
        """In another frame, or with no place if the way there is not known."""
        if pose is None or not self.surface:
            return self.at(None)
        return self.at(
            self.surface.transformed(pose), self.velocity and rotated(self.velocity, pose)
        )

    @property
    def oriented_box(self) -> OrientedBox | None:
        return self.surface.oriented_box if self.surface else None

    @property
    def position(self) -> Vector | None:
        return self.surface.position if self.surface else None

    @property
    def extent(self) -> Vector | None:
        return self.surface.extent if self.surface else None

    @cached_property
    def box(self) -> Box:
        return Box.around(self.mask)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask[self.box.slices]))

    @cached_property
    def centroid(self) -> tuple[float, float]:
        moments = cv2.moments(self.mask[self.box.slices].view(np.uint8))
        return (
            self.box.x0 + moments["m10"] / moments["m00"],
            self.box.y0 + moments["m01"] / moments["m00"],
        )


@dataclass(frozen=True)
class Rival:
    """An object that came a close second, and is in no mask."""

    id: int
    score: float
    box: Box
    """In the frame that the reasoner last answered for."""
    tied: bool = False
    """Really as good as the selected one."""


@dataclass(frozen=True)
class SceneObject:
    """Something that a camera sees, or has seen. A query for its `id` selects it."""

    id: int
    label: str
    score: float
    """How surely it is a thing in its own right."""
    box: Box
    position: Vector | None
    last_seen_s: float
    """The stamp of the frame that the box is from."""
    in_view: bool = True
    parent_id: int | None = None
    """The stack or row that it is an item of. A query for that id selects them all."""

    def transformed(self, pose: Pose | None) -> "SceneObject":
        position = None if pose is None else self.position and transformed(self.position, pose)
        return replace(self, position=position)


@dataclass(frozen=True, eq=False)
class Result:
    """`present`, `mask` and `score` follow from `instances`, which only `PRESENT` has."""

    query: str
    stamp_s: float
    shape: tuple[int, int]
    state: State
    source: Source = Source.CARRIED
    instances: tuple[Instance, ...] = ()
    """The best first."""
    reason: str = ""
    """Why there is no mask. Empty in `PRESENT` and `SEARCHING` alone."""
    reasoned_age: float = math.inf
    """Seconds since the frame that the reasoner last answered for."""
    tracked_age: float = math.inf
    """Seconds since the frame that the tracker last processed."""
    header: Any = None
    """As it was given to the camera."""
    basis: "Result | None" = None
    """Where a mask is carried: the result for the earlier frame that it was tracked on."""
    reading: str = ""
    """How the query was understood. Empty until the reasoner first answers it."""
    rivals: tuple[Rival, ...] = ()
    """Only when `PRESENT`, and never under a lock. They share the instances' ids."""
    locked: int | None = None
    """The id of the instance that the stream is locked to."""
    near_miss: float = 0.0
    """Only when `ABSENT`: the best score among the objects that were ruled out."""
    last_seen: SceneObject | None = None
    """Only when `ABSENT`, for a query that asks where something was last seen."""
    located: "tuple[Result, ...]" = ()
    """The results whose own depth has just been measured: this one, unless depth comes late."""

    def __post_init__(self) -> None:
        if self.present != bool(self.instances):
            raise ValueError(f"state {self.state} cannot have {len(self.instances)} instances")

    def withheld(self, reason: str) -> "Result":
        """As `STALE`, with no mask."""
        blank = replace(self, state=State.STALE, instances=(), rivals=(), reason=reason)
        return replace(blank, basis=None, located=())

    @property
    def present(self) -> bool:
        return self.state is State.PRESENT

    @property
    def is_tied(self) -> bool:
        """Whether an object outside the mask fits the query just as well."""
        return any(rival.tied for rival in self.rivals)

    @property
    def problem(self) -> str:
        """`reason`, unless it is only that nothing was asked or that nothing matches."""
        is_routine = self.state in (State.NO_QUERY, State.ABSENT) and self.locked is None
        return "" if is_routine else self.reason

    @property
    def score(self) -> float:
        return max((instance.score for instance in self.instances), default=0.0)

    @cached_property
    def mask(self) -> Mask:
        union = np.zeros(self.shape, bool)
        for instance in self.instances:
            union[instance.box.slices] |= instance.mask[instance.box.slices]
        return union
