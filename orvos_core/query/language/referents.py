"""An object as far as the sentence has described it."""

from dataclasses import dataclass, field

from orvos_core.api.errors import UnsupportedQueryError
from orvos_core.query.program import (
    Motion,
    Order,
    Relation,
)

OPPOSITE = {
    Order.LEFT: Order.RIGHT,
    Order.TOP: Order.BOTTOM,
    Order.NEAREST: Order.FARTHEST,
}
OPPOSITE |= {second: first for first, second in OPPOSITE.items()}
SIZES = (Order.LARGEST, Order.SMALLEST, Order.TALLEST, Order.SHORTEST)
MAX_NUMBER = 100
TOO_LARGE = "the query has too many parts; split it into several"
UNTRACKED = "past events other than moving, stopping and entering are not tracked"
UNSEEN = "this comparison cannot be made from pictures"


def refusal(words: str, cause: str) -> UnsupportedQueryError:
    return UnsupportedQueryError(f'cannot evaluate "{words}": {cause}')


@dataclass
class Look:
    text: str
    negated: bool = False


@dataclass
class Detail:
    text: str
    negated: bool = False


@dataclass
class Test:
    motion: Motion | None = None
    text: str | None = None
    soft: bool = False
    negated: bool = False


@dataclass
class Link:
    relation: Relation
    anchors: list["Referent"]
    negated: bool = False


@dataclass
class Place:
    by: Order
    soft: bool = False
    counted_from: bool = False
    """The ordinal, if there is one, counts from this end."""
    negated: bool = False


Condition = Look | Detail | Test | Link | Place


@dataclass
class Referent:
    noun: str | None = None
    conditions: list[Condition] = field(default_factory=list)
    purpose: str | None = None
    plural: bool = False
    number: int | None = None
    ordinal: int = 0
    """Negative from the end: -1 is "last"."""
    determiner: str = ""
    """The value of its determiner in words.txt."""
    pronoun: str = ""
    other: bool = False
    whole: "Referent | None" = None
    excluded: list["Referent"] = field(default_factory=list)
    alternatives: list["Referent"] = field(default_factory=list)
    garment: "Referent | None" = None
    """What was named, when its wearer is more likely meant."""
    free: bool = False
    is_any: bool = False
    """Called a thing or an object, and so of no kind that the sentence names elsewhere."""

    @property
    def places(self) -> list[Place]:
        return [c for c in self.conditions if isinstance(c, Place) and not c.negated]

    @property
    def looks(self) -> list[str]:
        return [c.text for c in self.conditions if isinstance(c, Look) and not c.negated]

    def absorb(self, other: "Referent") -> None:
        """Takes on what is said of the same object under another name."""
        self.noun = self.noun or other.noun
        self.conditions += [c for c in other.conditions if c not in self.conditions]
        self.excluded += other.excluded
        self.ordinal = self.ordinal or other.ordinal
        self.purpose = self.purpose or other.purpose
        self.whole = self.whole or other.whole
