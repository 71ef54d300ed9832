"""All that `evaluate` may ask about pixels."""

from collections.abc import Sequence
from typing import Protocol

from orvos_core.query.program import Describe, PartOf, Pick, Region
from orvos_core.tracking.objects import TrackedObject
from orvos_core.types.geometry import Floats, Vector
from orvos_core.types.surface import Surface

Found = Sequence[tuple[TrackedObject, float]]
"""Things that the scene does not list, each with the chance that it is what was asked for."""


class Inspector(Protocol):
    def feature(self, name: str, wanted: Describe, one: TrackedObject) -> float:
        """One of the numbers that the gate and the ranker weigh. Costly ones are remembered."""

    def has_feature(self, name: str, wanted: Describe, one: TrackedObject) -> bool:
        """Whether a costly one is remembered."""

    def expect(self, wanted: Describe, objects: Sequence[TrackedObject]) -> None:
        """Their crops are about to be looked at, which a GPU does best all at once."""

    def embedding(self, one: TrackedObject) -> Floats:
        """A unit vector of its looks."""

    def surface(self, one: TrackedObject) -> Surface | None:
        """In the optical frame. None without depth on the object."""

    def up(self) -> Vector | None:
        """Against gravity, in the optical frame. None without a pose in a fixed frame."""

    def text_match(self, text: str, one: TrackedObject) -> float:
        """The chance that this is written on it."""

    def is_own_body(self, one: TrackedObject) -> bool:
        """Whether it lies in the robot's self mask."""

    def pointed_at(self, pick: Pick) -> TrackedObject | str:
        """The object, or why it is not in view."""

    def parts(self, wanted: PartOf, whole: TrackedObject) -> Found: ...

    def region(self, wanted: Region) -> Found: ...
