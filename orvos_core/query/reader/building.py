"""Builds the program that tagged spans stand for. It reads tags, and only copies words."""

from collections.abc import Callable, Sequence
from functools import partial

from pydantic import ValidationError

from orvos_core.perception.vocabulary import (
    BACKDROP,
    HOLDERS,
    SYNONYMS,
    head_of,
    indefinite,
    meanings,
)
from orvos_core.query.program import (
    Affordance,
    And,
    Count,
    Describe,
    Filter,
    Measure,
    Motion,
    Node,
    Not,
    Or,
    Order,
    PartOf,
    Program,
    Quantity,
    Rank,
    Region,
    Relate,
    Relation,
    When,
)
from orvos_core.query.reader import quantities
from orvos_core.query.reader.spans import TARGET, Kind, Span, Tagged
from orvos_core.query.reader.tree import (
    KNOWLEDGE,
    MOTIONS,
    NAMES,
    ORDERS,
    QUANTITIES,
    RELATIONS,
    TRAITS,
    Tree,
)
from orvos_core.types.errors import UnsupportedQueryError

REFUSED_KINDS = {
    Kind.PROHIBITION: "the query is a prohibition, which names no target",
    Kind.NO_OBJECT: "the query names no object",
    Kind.FOREIGN: "the query is not in English",
    Kind.NONSENSE: "the query does not read as English, and names no object",
}
REFUSED_TAGS = {
    "past": "past events other than moving, entering and being handled are not tracked",
    "timing": "the counts and times of events, and orders between them, are not tracked",
    "unseen": "this comparison cannot be made from pictures",
    "unclear": "it is not clear how this bears on the object meant",
}
_SIZES = {"largest", "smallest", "tallest", "shortest"}
_OPPOSITES = {"moving": "still", "still": "moving", "has_moved": "never_moved"}
_SETTINGS = {"went_into": ("on", Motion.PUT_DOWN), "came_out_of": ("from", Motion.PICKED_UP)}
_DEEDS = ("touched", "moved", "picked_up", "put_down")
_ROUGHLY = 0.25
"""How far, as a share, "3 m away" may be from 3 m."""

Condition = Callable[[Node], Node]


def build(tagged: Tagged) -> Program:
    """Raises `UnsupportedQueryError`."""
    if tagged.kind in REFUSED_KINDS:
        raise UnsupportedQueryError(REFUSED_KINDS[tagged.kind])
    try:
        return _Builder(tagged).program()
    except (ValidationError, RecursionError):
        raise UnsupportedQueryError("the query has too many parts; split it up") from None


class _Builder(Tree):
    def program(self) -> Program:
        def tagged(*names: str) -> list[Span]:
            return [span for span in self.spans if span.tag.name in names]

        if all(span.tag.name in ("act", "ctx", "void", "to") for span in self.said[TARGET]):
            raise UnsupportedQueryError(REFUSED_KINDS[Kind.NO_OBJECT])
        goals = tagged("to")
        asides = sorted([*tagged("ctx", "void"), *goals[1:]])
        return Program(
            target=self.listed(TARGET),
            action=" ".join(self.text(span) for span in tagged("act")) or None,
            destination=self.phrase(goals[0]) if goals else None,
            destination_program=self.destination(goals[0]) if goals else None,
            context=tuple(map(self.phrase, asides)),
            last_seen=self.kind is Kind.LAST_SEEN,
        )

    def destination(self, link: Span) -> Program | None:
        """One that cannot be evaluated does not cost the query its target."""
        try:
            return Program(target=self.listed(link.start)) if self.said[link.start] else None
        except UnsupportedQueryError:
            return None

    def refusal(self, span: Span, cause: str) -> UnsupportedQueryError:
        return UnsupportedQueryError(f'cannot evaluate "{self.text(span)}": {cause}')

    def listed(self, object_: int, counted: bool = True) -> Node:
        """With the other items of its list."""
        items = list(self.items(object_))
        nodes = tuple(dict.fromkeys(self.single(item, counted) for item in items))
        if len(nodes) == 1:
            return nodes[0]
        joint = self.at[items[-1]].tag.name
        return And(items=nodes) if joint == "and" else Or(items=nodes, ordered=joint == "else")

    def single(self, object_: int, counted: bool) -> Node:
        spans, name = self.said[object_], self.name(object_)
        if refused := [span for span in spans if span.tag.name in REFUSED_TAGS]:
            raise self.refusal(refused[0], REFUSED_TAGS[refused[0].tag.name])
        described = self.described(object_, name)
        node = base = self.base(object_, name, described)
        each_once = {
            (condition(base), negated, "if" in span.tag.modifiers): condition
            for span in sorted(spans, key=self.precedence)
            for condition, negated in self.conditions(span, described)
        }
        for (alone, negated, is_checked), condition in each_once.items():
            if negated or is_checked:
                node = Not(of=node, excluded=alone if negated else Not(of=base, excluded=alone))
            else:
                node = condition(node)
        if self.own(object_, "other"):
            node = Not(of=node, excluded=Count(of=node, number=1))
        for span in self.own(object_, "spot")[:1]:
            node = Affordance(of=node, action=self.text(span))
        if not counted:
            return node
        if numbers := self.own(object_, "num"):
            number = self.whole_number(numbers[-1])
            return Count(of=node, number=number) if number > 1 else node
        is_one = any(map(_is_first_or_last, spans))
        plurals = ("ns",) if is_one else ("ns", "anys", "whos")
        is_plural = name and name.tag.name in plurals and name in spans
        return Count(of=node) if is_plural or self.own(object_, "all") else node

    def described(self, object_: int, name: Span | None) -> Describe:
        """What a picture shows of it."""
        spans = [s for s in self.said[object_] if not s.tag.negated and "if" not in s.tag.modifiers]
        is_person = object_ == TARGET and self.kind is Kind.PERSON
        noun = self.noun(name) or ("person" if is_person else None)
        is_agent = any(span.tag.is_link for span in self.own(object_, *_DEEDS))
        if is_agent and name and name.tag.name in ("who", "whos"):
            noun = None  # Often only a hand is in view.
        kind, of, contents = (noun or "").partition(" of ")
        # The detectors look for a bowl of soup as a bowl, but not for a slice of pizza as a slice.
        noun, filling = (kind, f"of {contents}") if of and meanings(head_of(kind)) else (noun, None)
        purposes = [
            {"purpose": "", "fact": "that ", "need": "to help when "}[s.tag.name] + self.text(s)
            for s in self.own(object_, *KNOWLEDGE)
        ]
        return Describe(
            noun=noun,
            looks=tuple(dict.fromkeys(self.text(s) for s in spans if s.tag.name == "look")),
            details=tuple(dict.fromkeys(filter(None, [filling, *map(self.detail, spans)]))),
            purpose=" and ".join(purposes) or None,
        )

    def base(self, object_: int, name: Span | None, described: Describe) -> Node:
        is_free, wholes = bool(self.own(object_, "free")), self.own(object_, "of")
        is_bare = described == Describe(noun=described.noun) and not wholes
        if is_free or (name and name.tag.name == "area" and is_bare):
            words = *described.looks, described.noun or "surface", *described.details
            owners = (" ".join(["of the", *self.words_of(link.start)]) for link in wholes)
            return Region(surface=" ".join([*words, *owners]), free=is_free)
        if wholes:
            part = described.model_copy(update={"noun": described.noun or "part"})
            return PartOf(part=part, whole=self.listed(wholes[0].start))
        if not described.noun and (garments := self.own(object_, "wear")):
            *looks, garment = self.text(garments[0]).split()
            rest = tuple(one for one in described.details if one != self.detail(garments[0]))
            alone = Describe(noun=garment, looks=(*described.looks, *looks), details=rest)
            return Or(items=(described.model_copy(update={"noun": "person"}), alone), ordered=True)
        return described

    def detail(self, span: Span) -> str | None:
        """The caption that a span adds, if any."""
        name = span.tag.name
        if name in ("detail", "going", "resting"):
            return self.text(span)
        if name in ("has", "wear"):
            text = self.text(span)
            is_plural = text.endswith("s") and text[-2:] != "ss"
            is_counted = quantities.number(text.split()[0]) and " " in text
            text = text if is_plural or is_counted else indefinite(text)
            return f"{'with' if name == 'has' else 'in'} {text}"
        if span.tag.is_link and self.is_setting(span):
            said = self.said[span.start]
            words = self.sentence.copy(span.stop, said[-1].stop).lower()
            if any(s not in said for s in self.spans if span.start < s.start < said[-1].start):
                words = " ".join(["the", *map(self.text, said)])
            lead = _SETTINGS[name][0] if name in _SETTINGS else name.replace("_", " ")
            return f"{lead} {words}"
        may_count = name in RELATIONS and name != "between" and span.tag.is_link
        for item in self.items(span.start) if may_count else ():
            for number in self.own(item, "num"):
                counted = self.sentence.copy(number.start, self.said[item][-1].stop)
                return f"{name.replace('_', ' ')} {counted.lower()}"
        return None

    def is_setting(self, link: Span) -> bool:
        """Whether its object has no box that this relation could be measured to."""
        said, name, relation = self.said[link.start], self.name(link.start), link.tag.name
        is_plain = all(s.tag.name in (*NAMES, *TRAITS, *_SIZES) and not s.tag.negated for s in said)
        if not (relation in RELATIONS and is_plain and name in said and said[0].start > link.start):
            return False
        if {*link.tag.modifiers} - {"if"} or not (name and (noun := self.noun(name))):
            return False
        kind = SYNONYMS.get(head_of(noun), head_of(noun))
        if relation in ("on", "in"):
            return kind not in HOLDERS
        return name.tag.name == "area" or (relation in _SETTINGS and kind in BACKDROP - HOLDERS)

    @staticmethod
    def precedence(span: Span) -> int:
        """Tests come first, then exclusions, then orders, and last what is asked of the winner."""
        tag = span.tag
        if "if" in tag.modifiers:
            return 5
        if tag.negated or tag.name == "except":
            return 1
        if tag.name in ORDERS or tag.name in ("nth", "closest_to", "farthest_from"):
            return 2 + (tag.name in _SIZES) if tag.soft else 4
        return 0

    def conditions(self, span: Span, described: Describe) -> list[tuple[Condition, bool]]:
        """Each node that a span adds, and whether what fits it is excluded."""
        tag, name, text = span.tag, span.tag.name, self.text(span)
        is_apart = tag.negated or "if" in tag.modifiers
        when = next((When(m) for m in tag.modifiers if m in ("first", "last")), None)
        noun = described.noun or ("person" if self.own(span.head, "wear") else None)
        kind = Describe(noun=noun, purpose=described.purpose)
        if name in NAMES and tag.negated:
            return [(lambda _: Describe(noun=self.noun(span)), True)]
        if is_apart and (name in (*TRAITS, *KNOWLEDGE) or self.detail(span)):
            fields: dict[str, object] = {"details": (self.detail(span) or text,)}
            trait = kind.model_copy(update={"looks": (text,)} if name == "look" else fields)
            return [(lambda _: trait, tag.negated)]
        if name == "except":
            items = map(partial(self.single, counted=False), self.items(span.start))
            return [(partial(_instead, item), True) for item in items]
        if tag.is_link:
            return self.links(span, when) if name in (*RELATIONS, "from") else []
        if name in ("going", "resting"):
            motion = Motion.MOVING if name == "going" else Motion.STILL
            return [(lambda of: Filter(of=of, motion=motion, soft=True), False)]
        if name in MOTIONS:
            is_turned = tag.negated and name in _OPPOSITES and "if" not in tag.modifiers
            motion = Motion(_OPPOSITES[name] if is_turned else name)
            return [(lambda of: Filter(of=of, motion=motion), tag.negated and not is_turned)]
        if name in ("text", "numeral"):
            value = quantities.number(text) if name == "numeral" else None
            written = f"{value:g}" if value else self.sentence.copy(span.start, span.stop)
            return [(lambda of: Filter(of=of, text=written), tag.negated)]
        if name in QUANTITIES:
            return [(partial(self.measured, span, ()), tag.negated)]
        if name in ORDERS or (name == "nth" and self.counted_by(span) is None):
            by, place = Order(name if name in ORDERS else self.implied(span)), self.place(span)
            soft = tag.soft and place == 1
            return [(lambda of: Rank(of=of, by=by, place=place, soft=soft, when=when), tag.negated)]
        return []

    def links(self, link: Span, when: When | None) -> list[tuple[Condition, bool]]:
        tag = link.tag
        if self.is_setting(link):
            motions = [_SETTINGS[tag.name][1]] if tag.name in _SETTINGS else []
            return [(lambda of: Filter(of=of, motion=motions[0]), False)] * len(motions)
        object_ = self.object_of(link)
        other = self.listed(link.start if object_ is None else object_, counted=False)
        if self.own(link.head, "nth") and tag.name.removesuffix("_by") in _DEEDS:
            when = None  # The ordinal's order has it.
        others = other.items if isinstance(other, And) else (other,)
        gaps = self.own(link.start, "gap")
        found: list[Condition] = [partial(self.measured, gap, others[:1]) for gap in gaps]
        if tag.name == "from":
            if not gaps:
                raise self.refusal(link, REFUSED_TAGS["unclear"])
            return [(one, tag.negated) for one in found]
        relation = Relation(tag.name)
        groups = [(others[0], others[-1])] if tag.name == "between" else [(o,) for o in others]
        found += [partial(_related, relation, group, when) for group in groups]
        sharing = [
            span
            for span in self.said[link.head]
            if span.tag.name in RELATIONS and span.tag.is_link and self.object_of(span) == object_
        ]
        if len(sharing) > 1 and "or" in sharing[0].tag.modifiers:
            each = [partial(_related, Relation(s.tag.name), groups[0], when) for s in sharing]
            return [(lambda of: Or(items=tuple(one(of) for one in each)), tag.negated)]
        if "former" in tag.modifiers:
            before = [partial(_related, relation, group, When.LAST) for group in groups]
            return [*((one, False) for one in before), *((one, True) for one in found)]
        return [(one, tag.negated) for one in found]

    def counted_by(self, ordinal: Span) -> Span | None:
        """The order that an ordinal counts in: the nearest, and a strict one before a soft one."""
        orders = self.own(ordinal.head, *ORDERS)
        return min(orders, key=lambda s: (s.tag.soft, abs(s.start - ordinal.start)), default=None)

    def implied(self, ordinal: Span) -> str:
        """The order that a lone ordinal counts in: its event's, its list's, or from the left."""
        for link in self.own(ordinal.head, *(f"{deed}_by" for deed in _DEEDS)):
            end = "last" if "last" in link.tag.modifiers else "first"
            return f"{link.tag.name.removesuffix('_by')}_{end}"
        orders = (span for item in self.items(ordinal.head) for span in self.own(item, *ORDERS))
        return next((span.tag.name for span in orders), "left")

    def place(self, order: Span) -> int:
        ordinals = [s for s in self.own(order.head, "nth") if order in (s, self.counted_by(s))]
        return self.whole_number(ordinals[-1]) if ordinals else 1

    def whole_number(self, span: Span) -> int:
        value = quantities.number(self.text(span))
        if not value or value % 1 or value > 100:
            raise self.refusal(span, "a count or a place must be a whole number from 1 to 100")
        return int(value)

    def measured(self, span: Span, anchors: Sequence[Node], of: Node) -> Measure:
        """ "Between 1 and 2 m" names its unit once."""
        alike = [span, *self.own(span.head, span.tag.name)]
        unit_m = next(filter(None, (quantities.unit_m(self.text(s)) for s in alike)), None)
        if not (unit_m and (amount := quantities.amount(self.text(span)))):
            raise self.refusal(span, "a distance or a size needs a number and a unit of length")
        metres, bounds = amount * unit_m, span.tag.modifiers
        slack = 0 if {"over", "under"} & {*bounds} else _ROUGHLY
        return Measure(
            of=of,
            quantity=Quantity.DISTANCE if anchors else Quantity(span.tag.name),
            at_least_m=None if "under" in bounds else round(metres * (1 - slack), 6),
            at_most_m=None if "over" in bounds else round(metres * (1 + slack), 6),
            anchors=tuple(anchors),
        )


def _is_first_or_last(span: Span) -> bool:
    """ "Whoever moved first" is one person, and "whoever is moving" all that are."""
    is_deed = span.tag.name.removesuffix("_by") in _DEEDS and bool(span.tag.modifiers)
    return is_deed or (span.tag.name.endswith(("_first", "_last")) and span.tag.name in ORDERS)


def _related(relation: Relation, anchors: tuple[Node, ...], when: When | None, of: Node) -> Node:
    return Relate(of=of, relation=relation, anchors=anchors, when=when)


def _instead(node: Node, _: Node) -> Node:
    return node
