"""A query, split into what a picture shows and what geometry and time must decide."""

from dataclasses import dataclass
from enum import Enum, auto


class Order(Enum):
    """Picks one of the matches."""

    LEFT = auto()
    RIGHT = auto()
    TOP = auto()
    BOTTOM = auto()
    TOP_LEFT = auto()
    TOP_RIGHT = auto()
    BOTTOM_LEFT = auto()
    BOTTOM_RIGHT = auto()
    MIDDLE = auto()
    LARGEST = auto()
    SMALLEST = auto()
    TALLEST = auto()
    SHORTEST = auto()
    NEAREST = auto()
    FARTHEST = auto()
    FASTEST = auto()
    SLOWEST = auto()
    MOVED_FIRST = auto()
    MOVED_LAST = auto()
    STOPPED_FIRST = auto()
    STOPPED_LAST = auto()
    ENTERED_FIRST = auto()
    ENTERED_LAST = auto()


class Motion(Enum):
    """Holds or not for each match, by its own track."""

    MOVING = auto()
    STILL = auto()
    LEFTWARD = auto()
    RIGHTWARD = auto()
    UPWARD = auto()
    DOWNWARD = auto()
    APPROACHING = auto()
    RECEDING = auto()
    STARTED = auto()
    STOPPED = auto()
    HAS_MOVED = auto()
    NEVER_MOVED = auto()
    STILL_AT_FIRST = auto()
    ENTERED = auto()
    JUST_ENTERED = auto()


class Link(Enum):
    """How a match stands to another object."""

    LEFT_OF = auto()
    RIGHT_OF = auto()
    ABOVE = auto()
    BELOW = auto()
    ON = auto()
    IN = auto()
    CARRYING = auto()
    """The other is on it."""
    CONTAINING = auto()
    NEXT_TO = auto()
    BETWEEN = auto()
    HOLDING = auto()
    HELD_BY = auto()
    CLOSEST_TO = auto()
    FARTHEST_FROM = auto()


_BY_MOTION = {Order.FASTEST, Order.SLOWEST, Order.MOVED_FIRST, Order.MOVED_LAST}
_BY_MOTION |= {Order.STOPPED_FIRST, Order.STOPPED_LAST}


@dataclass(frozen=True)
class Relation:
    link: Link
    anchors: tuple["Query", ...]


@dataclass(frozen=True)
class Query:
    description: str
    """Indefinite and singular. Empty when any object will do, as in "whatever is moving"."""
    order: Order | None = None
    rank: int = 0
    """In that order: 1 for "second from the left"."""
    motion: Motion | None = None
    leaning: Motion | None = None
    """What a verb such as "walking" or "parked" implies. Matches that agree come first."""
    relation: Relation | None = None
    plural: bool = False
    """Every match is wanted, not only those that fit about as well as the best."""

    @property
    def anchors(self) -> tuple["Query", ...]:
        return self.relation.anchors if self.relation else ()

    @property
    def needs_depth(self) -> bool:
        own = self.order in (Order.NEAREST, Order.FARTHEST)
        return own or any(anchor.needs_depth for anchor in self.anchors)

    @property
    def needs_motion(self) -> bool:
        """Whether one frame is too few for it, or for another object in it."""
        own = self.motion not in (None, Motion.ENTERED, Motion.JUST_ENTERED)
        return own or self.order in _BY_MOTION or any(a.needs_motion for a in self.anchors)


class UnsupportedError(Exception):
    """A condition of the query cannot be evaluated."""

    def __init__(self, words: str, why: str) -> None:
        super().__init__(f'cannot evaluate "{words}": {why}')
