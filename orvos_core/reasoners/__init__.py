"""A reasoner says who the referent is on one frame."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from orvos_core.api.result import Rival
from orvos_core.geometry import Box, Mask
from orvos_core.video.frames import Frame

StateT = TypeVar("StateT")


@dataclass(frozen=True)
class Referent:
    box: Box
    score: float
    mask: Mask | None = field(default=None, compare=False)
    """Without one, SAM 2 outlines what is in the box."""
    key: int | None = None
    """The reasoner's own id for the object, unique within one state."""


@dataclass(frozen=True)
class Answer:
    """No referents and nothing else means that nothing matches."""

    referents: tuple[Referent, ...] = ()
    unsupported: str = ""
    """A condition of the query that this reasoner cannot evaluate, and why."""
    undecided: bool = False
    """One frame is not enough, as for motion; ask again on the next."""
    reading: str = ""
    """How the query was understood."""
    reason: str = ""
    """Why nothing matches."""
    rivals: tuple[Rival, ...] = ()
    """Close seconds, the best first. Each one's `id` is its key, as a referent's."""


class Reasoner(Protocol[StateT]):
    """Holds weights only. All that it remembers of a stream is in that stream's state."""

    def start(self, query: str) -> StateT:
        """A state with no history. Quick: it runs on the camera's thread."""

    def decide(self, frame: Frame, state: StateT, interrupt: Callable[[], object], /) -> Answer:
        """Calls `interrupt` between slow steps; it raises once the answer is not wanted."""
