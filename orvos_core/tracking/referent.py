"""An object that a reasoner has named."""

from dataclasses import dataclass, field

from orvos_core.tracking.objects import TrackedObject
from orvos_core.types.geometry import Box, Mask


@dataclass(frozen=True)
class Referent:
    box: Box
    score: float
    mask: Mask | None = field(default=None, compare=False)
    """Without one, SAM 2 outlines what is in the box."""
    id: int | None = None
    """Without one, it takes that of the target that it overlaps."""
    is_clear: bool = True
    """False where the box is only a guess, and worse than a mask that has followed it."""
    label: str = ""

    @classmethod
    def of(cls, one: TrackedObject, score: float, id_: int, noun: str = "") -> "Referent":
        is_clear = not one.misses and one.history.touched_by is None
        return cls(one.box, score, one.mask, id_, is_clear, noun or one.label)
