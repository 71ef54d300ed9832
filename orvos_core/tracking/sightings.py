"""What the scene needs of the detectors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from orvos_core.tracking.objects import Crop
from orvos_core.types.geometry import Box, Floats
from orvos_core.video.frames import Frame


class Detection(NamedTuple):
    box: Box
    objectness: float
    """The chance of a thing in its own right."""
    class_scores: Floats
    """For each everyday noun. They sum to 1 at most."""
    descriptor: Floats
    may_be_arm: bool
    """Of this frame's boxes, it is the most like a robot's arm or gripper."""


class Sightings(Protocol):
    """The detectors' boxes on one frame."""

    @property
    def proposals(self) -> Sequence[Box]:
        """Distinct ones, which may begin an object."""

    @property
    def faint(self) -> Floats:
        """All the rest, as Nx4. They can only continue one."""

    def detection(self, box: Box) -> Detection: ...

    def evidence(self, box: Box) -> Any:
        """Small enough to keep."""

    def crop(self, box: Box) -> Crop: ...


Detect = Callable[[Frame, Callable[[], object]], Sightings]
"""It calls its second argument between slow steps."""
