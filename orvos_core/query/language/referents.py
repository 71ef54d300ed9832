"""An object as far as the sentence has described it."""

from dataclasses import dataclass, field

from orvos_core.api.errors import UnsupportedQueryError
from orvos_core.query.program import (
    Motion,
    Order,
    Relation,
    When,
)

OPPOSITE = {
    Order.LEFT: Order.RIGHT,
    Order.TOP: Order.BOTTOM,
    Order.NEAREST: Order.FARTHEST,
}
OPPOSITE |= {second: first for first, second in OPPOSITE.items()}
SIZES = (Order.LARGEST, Order.SMALLEST, Order.TALLEST, Order.SHORTEST)
WHERE = (
    *OPPOSITE,
    *(Order.TOP_LEFT, Order.TOP_RIGHT, Order.BOTTOM_LEFT, Order.BOTTOM_RIGHT, Order.MIDDLE),
)
EVENT_RELATIONS = (
    *(Relation.TOUCHED, Relation.TOUCHED_BY, Relation.MOVED, Relation.MOVED_BY),
    *(Relation.PICKED_UP, Relation.PICKED_UP_BY, Relation.PUT_DOWN, Relation.PUT_DOWN_BY),
    *(Relation.WENT_INTO, Relation.TOOK_IN, Relation.CAME_OUT_OF, Relation.LET_OUT),
)
HISTORIES = (
    *(Motion.STARTED, Motion.STOPPED, Motion.HAS_MOVED, Motion.NEVER_MOVED, Motion.STILL_AT_FIRST),
    *(Motion.ENTERED, Motion.JUST_ENTERED),
)
MAX_NUMBER = 100
TOO_LARGE = "the query has too many parts; split it into several"
UNTRACKED = "past events other than moving, entering and being handled are not tracked"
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
    when: When | None = None


@dataclass
class Place:
    by: Order
    soft: bool = False
    counted_from: bool = False
    """The ordinal, if there is one, counts from this end."""
    negated: bool = False
    when: When | None = None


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
    is_anyone: bool = False
    """Called only "someone", "whoever" or "whatever"."""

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
