"""What a query means: a frozen tree, which is also the schema of a JSON query.

Each node stands for the objects that fit it. One of them is selected, unless `Count` asks for more.
"""

from collections.abc import Iterator
from enum import Enum
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StringConstraints, model_validator

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Lowered = Annotated[Words, StringConstraints(to_lower=True)]
Pixels = Annotated[float, Field(ge=-1e6, le=1e6)]
Metres = Annotated[float, Field(gt=0, le=1e6)]


class Order(str, Enum):
    LEFT = "left"
    RIGHT = "right"
    TOP = "top"
    BOTTOM = "bottom"
    TOP_LEFT = "top_left"
    TOP_RIGHT = "top_right"
    BOTTOM_LEFT = "bottom_left"
    BOTTOM_RIGHT = "bottom_right"
    MIDDLE = "middle"
    LARGEST = "largest"
    SMALLEST = "smallest"
    TALLEST = "tallest"
    SHORTEST = "shortest"
    NEAREST = "nearest"
    FARTHEST = "farthest"
    FASTEST = "fastest"
    SLOWEST = "slowest"
    MOVED_FIRST = "moved_first"
    MOVED_LAST = "moved_last"
    STOPPED_FIRST = "stopped_first"
    STOPPED_LAST = "stopped_last"
    ENTERED_FIRST = "entered_first"
    ENTERED_LAST = "entered_last"
    PICKED_UP_FIRST = "picked_up_first"
    PICKED_UP_LAST = "picked_up_last"
    PUT_DOWN_FIRST = "put_down_first"
    PUT_DOWN_LAST = "put_down_last"
    TOUCHED_FIRST = "touched_first"
    TOUCHED_LAST = "touched_last"


class Motion(str, Enum):
    MOVING = "moving"
    STILL = "still"
    LEFTWARD = "leftward"
    RIGHTWARD = "rightward"
    UPWARD = "upward"
    DOWNWARD = "downward"
    APPROACHING = "approaching"
    RECEDING = "receding"
    STARTED = "started"
    STOPPED = "stopped"
    HAS_MOVED = "has_moved"
    NEVER_MOVED = "never_moved"
    STILL_AT_FIRST = "still_at_first"
    ENTERED = "entered"
    JUST_ENTERED = "just_entered"
    RETURNED = "returned"
    HELD = "held"
    PICKED_UP = "picked_up"
    PUT_DOWN = "put_down"
    TOUCHED = "touched"
    ABOUT_TO_BE_GRASPED = "about_to_be_grasped"


class Relation(str, Enum):
    LEFT_OF = "left_of"
    RIGHT_OF = "right_of"
    ABOVE = "above"
    BELOW = "below"
    IN_FRONT_OF = "in_front_of"
    BEHIND = "behind"
    ON = "on"
    IN = "in"
    SUPPORTING = "supporting"
    CONTAINING = "containing"
    NEXT_TO = "next_to"
    BETWEEN = "between"
    HOLDING = "holding"
    HELD_BY = "held_by"
    RIDING = "riding"
    CLOSEST_TO = "closest_to"
    FARTHEST_FROM = "farthest_from"
    TOUCHING = "touching"
    TOUCHED = "touched"
    TOUCHED_BY = "touched_by"
    MOVED = "moved"
    MOVED_BY = "moved_by"
    PICKED_UP = "picked_up"
    PICKED_UP_BY = "picked_up_by"
    PUT_DOWN = "put_down"
    PUT_DOWN_BY = "put_down_by"
    WENT_INTO = "went_into"
    TOOK_IN = "took_in"
    CAME_OUT_OF = "came_out_of"
    LET_OUT = "let_out"
    ABOUT_TO_BE_GRASPED_BY = "about_to_be_grasped_by"
    LARGER_THAN = "larger_than"
    SMALLER_THAN = "smaller_than"
    TALLER_THAN = "taller_than"
    SHORTER_THAN = "shorter_than"
    WIDER_THAN = "wider_than"
    NARROWER_THAN = "narrower_than"
    LONGER_THAN = "longer_than"
    FURTHER_LEFT_THAN = "further_left_than"
    FURTHER_RIGHT_THAN = "further_right_than"
    HIGHER_THAN = "higher_than"
    LOWER_THAN = "lower_than"
    NEARER_THAN = "nearer_than"
    FARTHER_THAN = "farther_than"
    SAME_SIZE_AS = "same_size_as"
    SAME_COLOUR_AS = "same_colour_as"
    SAME_SHAPE_AS = "same_shape_as"
    SAME_KIND_AS = "same_kind_as"


class Quantity(str, Enum):
    """Length is along the longest side. Distance is from the camera, or from another object."""

    DISTANCE = "distance"
    HEIGHT = "height"
    WIDTH = "width"
    LENGTH = "length"


class When(str, Enum):
    """Of an event: its first or last time. Of a place: at the start, or before the last move."""

    FIRST = "first"
    LAST = "last"


class Frozen(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Describe(Frozen):
    """Objects by what a picture shows of them. With no field set, any object."""

    op: Literal["describe"] = "describe"
    noun: Lowered | None = Field(default=None, description='Singular, no article: "tissue box".')
    looks: tuple[Lowered, ...] = Field(default=(), description='Adjectives: "dark blue", "wooden".')
    details: tuple[Lowered, ...] = Field(
        default=(), description='Phrases that follow the noun: "wearing a red hat", "on the desk".'
    )
    purpose: Lowered | None = Field(
        default=None, description='Knowledge that tells the kind: "to drink from", "that barks".'
    )


class Filter(Frozen):
    """Those that move in some way, or that bear some writing."""

    op: Literal["filter"] = "filter"
    of: "Node"
    motion: Motion | None = None
    text: Words | None = Field(default=None, description="What is written on it.")
    soft: bool = Field(default=False, description="Prefer those that fit, and rule out none.")

    @model_validator(mode="after")
    def _tests_one_thing(self) -> "Filter":
        if (self.motion is None) == (self.text is None):
            raise ValueError("a filter needs either motion or text")
        return self


class Relate(Frozen):
    """Those that stand in a relation to another object, or for `between` to two."""

    op: Literal["relate"] = "relate"
    of: "Node"
    relation: Relation
    anchors: tuple["Node", ...] = Field(min_length=1, max_length=2)
    when: When | None = Field(default=None, description="Left out: now, or for an event ever.")

    @model_validator(mode="after")
    def _has_its_anchors(self) -> "Relate":
        if len(self.anchors) != 1 + (self.relation is Relation.BETWEEN):
            raise ValueError("between needs two anchors, and any other relation one")
        return self


class Measure(Frozen):
    """Those whose distance or size lies in a range. It needs depth."""

    op: Literal["measure"] = "measure"
    of: "Node"
    quantity: Quantity
    at_least_m: Metres | None = None
    at_most_m: Metres | None = None
    anchors: tuple["Node", ...] = Field(
        default=(), max_length=1, description="What a distance is from. Left out, the camera."
    )

    @model_validator(mode="after")
    def _has_a_range(self) -> "Measure":
        if not (self.at_least_m or self.at_most_m):
            raise ValueError("a measure needs at_least_m, at_most_m or both")
        if self.at_least_m and self.at_most_m and self.at_least_m > self.at_most_m:
            raise ValueError("at_least_m is more than at_most_m")
        if self.anchors and self.quantity is not Quantity.DISTANCE:
            raise ValueError("only a distance has an anchor")
        return self


class Rank(Frozen):
    """The one at a place in an order. Under `Count`, those at that end of it."""

    op: Literal["rank"] = "rank"
    of: "Node"
    by: Order
    place: int = Field(default=1, ge=1, le=100, description='2 for "second from the left".')
    soft: bool = Field(
        default=False,
        description='"On the left" and not "leftmost": objects that are hard to see count less.',
    )
    when: When | None = Field(default=None, description="By where things were, and not are.")


class Count(Frozen):
    """Several objects in place of one."""

    op: Literal["count"] = "count"
    of: "Node"
    number: int | None = Field(default=None, ge=1, le=100, description="Left out, all of them.")


class And(Frozen):
    """A list: what each item selects, together. Conditions on one object are nested instead."""

    op: Literal["and"] = "and"
    items: tuple["Node", ...] = Field(min_length=2, max_length=16)


class Or(Frozen):
    """Those that fit any of the items."""

    op: Literal["or"] = "or"
    items: tuple["Node", ...] = Field(min_length=2, max_length=16)
    ordered: bool = Field(default=False, description="Use an item only if no earlier one fits.")


class Not(Frozen):
    """Those that do not also fit `excluded`."""

    op: Literal["not"] = "not"
    of: "Node"
    excluded: "Node"


class PartOf(Frozen):
    """A part of the selected whole, as the handle is of a mug."""

    op: Literal["part_of"] = "part_of"
    part: Describe
    whole: "Node"

    @model_validator(mode="after")
    def _names_the_part(self) -> "PartOf":
        if not self.part.noun:
            raise ValueError("a part needs a noun")
        return self


class Affordance(Frozen):
    """The place on an object to act on, where no part is named."""

    op: Literal["affordance"] = "affordance"
    of: "Node"
    action: Lowered = Field(description='What is to be done there: "pull to open".')


class Region(Frozen):
    """A surface and not an object: "floor", "table", "wall", "road"."""

    op: Literal["region"] = "region"
    surface: Lowered
    free: bool = Field(default=False, description="Only where it is clear of objects.")


class Pick(Frozen):
    """The object that has an id, or that was in a box or at a point of an image."""

    op: Literal["pick"] = "pick"
    id: int | None = Field(default=None, ge=1, lt=2**32, strict=True)
    box: tuple[Pixels, Pixels, Pixels, Pixels] | None = Field(
        default=None, description="x0, y0, x1, y1."
    )
    point: tuple[Pixels, Pixels] | None = Field(default=None, description="x, y.")
    stamp_s: FiniteFloat | None = Field(
        default=None, description="Of the image with the box or the point. Left out, the next one."
    )

    @model_validator(mode="after")
    def _points_one_way(self) -> "Pick":
        if [self.id, self.box, self.point].count(None) != 2:
            raise ValueError("a pick needs one of id, box and point")
        if self.box and not (self.box[0] < self.box[2] and self.box[1] < self.box[3]):
            raise ValueError("a box is x0, y0, x1, y1, with x0 < x1 and y0 < y1")
        return self


Node = Annotated[
    Describe
    | Filter
    | Relate
    | Measure
    | Rank
    | Count
    | And
    | Or
    | Not
    | PartOf
    | Affordance
    | Region
    | Pick,
    Field(discriminator="op"),
]


class Program(Frozen):
    """A query. Only the target is segmented.

    Two are equal if they say the same, whatever their `confidence` and `corrections`.
    """

    version: Literal[1] = 1
    target: Node
    action: Words | None = Field(default=None, description='A command\'s verb: "pick up".')
    destination: Words | None = Field(default=None, description='Of a command: "in the bowl".')
    destination_program: "Program | None" = Field(
        default=None, description="Finds the object that the destination names."
    )
    context: tuple[Words, ...] = Field(
        default=(), description="Other clauses, which say nothing of which object is meant."
    )
    last_seen: bool = Field(
        default=False, description="If nothing in view fits, tell where a match was last seen."
    )
    confidence: float = Field(
        default=1, ge=0, le=1, description="The chance that a sentence's target was read rightly."
    )
    corrections: tuple[tuple[Words, Words], ...] = Field(
        default=(), description="Each typing slip, and the word that it was read as."
    )

    def _said(self) -> tuple[object, ...]:
        return tuple(value for name, value in self if name not in ("confidence", "corrections"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self._said() == other._said()

    def __hash__(self) -> int:
        return hash(self._said())

    def __str__(self) -> str:
        from orvos_core.query.reading import read_out  # That module is built on this one.

        return read_out(self)


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Describe() | Region() | Pick():
            return ()
        case And() | Or():
            return node.items
        case Relate() | Measure():
            return node.of, *node.anchors
        case Not():
            return node.of, node.excluded
        case PartOf():
            return (node.whole,)
    return (node.of,)


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it."""
    yield node
    for child in children(node):
        yield from walk(child)


def subject_of(node: Node) -> Describe:
    """What the node's conditions are laid on. Of several items, the first's."""
    match node:
        case Describe():
            return node
        case PartOf():
            return node.part
        case Region():
            return Describe(noun=node.surface)
        case Pick():
            return Describe()
    return subject_of(children(node)[0])
