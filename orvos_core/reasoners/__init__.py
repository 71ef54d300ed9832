"""A reasoner says who the referent is on one frame."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from orvos_core.tracking.objects import Scene
from orvos_core.tracking.referent import Referent
from orvos_core.types.geometry import Box
from orvos_core.types.result import Rival, SceneObject
from orvos_core.video.frames import Frame

StateT = TypeVar("StateT")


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
    """Close seconds, the best first."""
    near_miss: float = 0.0
    """With no referent, the best score of those that were ruled out."""
    is_doubtful: bool = False
    """Whether a better model might well answer otherwise."""
    last_seen: SceneObject | None = None
    scene: Scene | None = field(default=None, compare=False)
    """The camera's, with what only this stream has found."""


@dataclass(frozen=True)
class Context:
    """What the camera and the stream know of a frame."""

    scene: Scene | None = None
    followed: Mapping[int, Box] = field(default_factory=dict)
    """Where SAM 2 has followed the last answer's referents to, by id."""
    refuted: frozenset[int] = frozenset()
    """Those whose pixels have turned into something else."""


class Reasoner(Protocol[StateT]):
    """Holds weights only. All that it remembers of a stream is in that stream's state."""

    def start(self, query: str, ids: Iterator[int], /) -> StateT:
        """A state with no history. Quick: it runs on the camera's thread.

        `ids` are for what it finds that the camera's scene does not hold.
        """

    def decide(
        self, frame: Frame, state: StateT, interrupt: Callable[[], object], context: Context, /
    ) -> Answer:
        """Calls `interrupt` between slow steps; it raises once the answer is not wanted."""
