"""The nodes that a described object comes to, with its conditions nested in the right order."""

from dataclasses import replace

from orvos_core.api.errors import UnsupportedQueryError
from orvos_core.query.language import lexicon
from orvos_core.query.language.referents import (
    EVENT_RELATIONS,
    MAX_NUMBER,
    OPPOSITE,
    SIZES,
    TOO_LARGE,
    Condition,
    Detail,
    Link,
    Look,
    Place,
    Referent,
    Test,
    refusal,
)
from orvos_core.query.program import (
    And,
    Count,
    Describe,
    Filter,
    Node,
    Not,
    Or,
    Order,
    PartOf,
    Rank,
    Region,
    Relate,
    Relation,
)

_BY_DISTANCE = (Relation.CLOSEST_TO, Relation.FARTHEST_FROM)
_MOST_IN_ORDER = 3
_MOST_OBJECTS = 40


def target_node(referents: list[Referent]) -> Node:
    sizes: dict[int, int] = {}
    if sum(_size(referent, sizes) for referent in referents) > _MOST_OBJECTS:
        raise UnsupportedQueryError(TOO_LARGE)
    nodes = tuple(_counted(one) for referent in referents for one in _each_side(referent))
    return nodes[0] if len(nodes) == 1 else And(items=nodes)


def _each_side(referent: Referent) -> list[Referent]:
    """ "The left and right cups" are one of each."""
    pairs = [(p, q) for p in referent.places for q in referent.places if OPPOSITE.get(p.by) is q.by]
    if not pairs or not referent.plural:
        return [referent]
    rest = [condition for condition in referent.conditions if condition not in pairs[0]]
    return [replace(referent, conditions=[*rest, p], plural=False, number=None) for p in pairs[0]]


def _size(referent: Referent, known: dict[int, int]) -> int:
    """How many objects its nodes will name. One that two conditions share counts twice."""
    if id(referent) not in known:
        anchors = [a for c in referent.conditions if isinstance(c, Link) for a in c.anchors]
        others = [*anchors, *referent.excluded, *referent.alternatives]
        others += [referent.whole] if referent.whole else []
        repeats = 2 if referent.ordinal > 1 or referent.other else 1
        known[id(referent)] = repeats * (1 + sum(_size(other, known) for other in others))
    return known[id(referent)]


def _counted(referent: Referent) -> Node:
    is_located = referent.ordinal or len(referent.places) > 1
    if referent.noun in ("row", "column") and is_located and not referent.determiner:
        # "Bottom row second from the right" names no kind.
        referent = replace(referent, noun=None)
    is_surface = lexicon.is_a(referent.noun, "SURFACE") or referent.free
    is_plain = len(referent.looks) == len(referent.conditions) and not referent.excluded
    if referent.noun and is_surface and is_plain and not referent.alternatives:
        return Region(surface=" ".join([*referent.looks, referent.noun]), free=referent.free)
    if referent.free:
        raise refusal(f"free space on the {referent.noun}", "a region takes no other condition")
    if referent.number is not None and not 0 < referent.number <= MAX_NUMBER:
        raise refusal(str(referent.number), f"a count must be from 1 to {MAX_NUMBER}")
    node = _node(referent)
    if referent.other and not referent.places and not referent.ordinal:
        node = Not(of=node, excluded=Count(of=node, number=1))
    if referent.number and referent.number > 1:
        return Count(of=node, number=referent.number)
    return Count(of=node) if referent.plural else node


def _as_relation(condition: Condition, noun: str | None) -> Condition:
    """An empty bowl is one that contains nothing."""
    holds = lexicon.members("OPEN_HOLDER").get(noun.split()[-1]) if noun else None
    if holds and isinstance(condition, Look) and condition.text == "empty":
        return Link(Relation(holds), [Referent()], not condition.negated)
    return condition


def _node(referent: Referent) -> Node:
    conditions = [_as_relation(condition, referent.noun) for condition in referent.conditions]
    referent = replace(referent, conditions=conditions)
    described = _describe(referent)
    base = _each_look(described)
    if referent.garment:
        rest = replace(referent, noun=referent.garment.noun, conditions=referent.conditions[1:])
        rest.conditions[:0] = referent.garment.conditions
        base = Or(items=(described, _describe(rest)), ordered=True)
    if referent.whole and referent.noun:
        base = PartOf(part=described, whole=_whole(referent.whole))
    node = base
    wanted = [c for c in referent.conditions if not c.negated]
    ordering = [c for c in wanted if isinstance(c, Link) and _is_an_order(c)]
    for condition in wanted:
        if isinstance(condition, Test | Link) and condition not in ordering:
            node = _apply(condition, node, referent)
    for condition in referent.conditions:
        if condition.negated:
            node = Not(of=node, excluded=_apply(condition, described, referent))
    for excluded in referent.excluded:
        excluded = replace(excluded, noun=excluded.noun or referent.noun, other=False)
        node = Not(of=node, excluded=_counted(excluded))
    node = _ranked(node, referent, ordering)
    if referent.alternatives:
        return Or(items=(node, *map(_node, referent.alternatives)))
    return node


def _is_an_order(link: Link) -> bool:
    return link.relation in _BY_DISTANCE or (link.relation in EVENT_RELATIONS and bool(link.when))


def _each_look(described: Describe) -> Node:
    """ "The red or blue cup" is either of two descriptions."""
    for at, look in enumerate(described.looks):
        if " or " in look:
            before, after = described.looks[:at], described.looks[at + 1 :]
            choices = [c.strip(", ") for part in look.split(" or ") for c in part.split(", ")]
            looks = [(*before, choice, *after) for choice in choices]
            return Or(items=tuple(described.model_copy(update={"looks": one}) for one in looks))
    return described


def _whole(whole: Referent) -> Node:
    node = _node(whole)
    return Count(of=node, number=whole.number) if whole.plural else node


def _describe(referent: Referent) -> Describe:
    details = [c.text for c in referent.conditions if isinstance(c, Detail) and not c.negated]
    return Describe(
        noun=referent.noun,
        looks=tuple(dict.fromkeys(referent.looks)),
        details=tuple(dict.fromkeys(details)),
        purpose=referent.purpose,
    )


def _apply(condition: Condition, node: Node, referent: Referent) -> Node:
    match condition:
        case Look():
            return _each_look(Describe(noun=referent.noun, looks=(condition.text,)))
        case Detail():
            return Describe(noun=referent.noun, details=(condition.text,))
        case Test():
            soft = condition.soft and not condition.negated
            return Filter(of=node, motion=condition.motion, text=condition.text, soft=soft)
        case Place():
            return Rank(of=node, by=condition.by, soft=condition.soft, when=condition.when)
    anchors = [_anchor(anchor, referent) for anchor in condition.anchors]
    number = condition.anchors[0].number
    is_one = len(anchors) == 1 and not number and not condition.anchors[0].plural
    if condition.relation is Relation.BETWEEN and is_one:
        # "In the middle of the pizza"
        return Relate(of=node, relation=Relation.IN, anchors=tuple(anchors), when=condition.when)
    if condition.relation is Relation.BETWEEN:
        anchors = (anchors * 2)[:2]
    elif number and condition.anchors[0].places:
        anchors = [Count(of=anchors[0], number=number)]
    return Relate(of=node, relation=condition.relation, anchors=tuple(anchors), when=condition.when)


def _anchor(anchor: Referent, subject: Referent) -> Node:
    if anchor.noun is None and not anchor.is_any and (anchor.other or anchor.determiner):
        anchor = replace(anchor, noun=subject.noun)
    return _node(anchor)


def _ranked(node: Node, referent: Referent, ordering: list[Link]) -> Node:
    """Loose places apply first, then sizes, and what an ordinal counts along applies last."""
    strict = {(place.by, place.when) for place in referent.places if not place.soft}
    unique = {
        (p.by, p.when): p for p in referent.places if not (p.soft and (p.by, p.when) in strict)
    }
    places = sorted(unique.values(), key=lambda p: (not p.soft, p.by in SIZES))
    ordinal, counted = referent.ordinal, None
    if ordinal and not (ordering and ordinal > 0):
        able = [p for p in places if not p.soft or p.by in OPPOSITE]
        counted = max(able, key=lambda p: (p.counted_from, not p.soft), default=None)
        counted = counted or Place(Order.LEFT, counted_from=True)
    for place in places:
        if place is not counted:
            is_last = place is places[-1] and not counted and not ordering
            node = Rank(of=node, by=place.by, soft=place.soft or not is_last, when=place.when)
    for link in ordering:
        if ordinal > _MOST_IN_ORDER:
            raise refusal(
                f"number {ordinal}", "only the first three by distance or time can be told"
            )
        for _ in range(ordinal - 1):
            node = Not(of=node, excluded=_apply(link, node, referent))
        node = _apply(link, node, referent)
    if counted:
        is_reversed = ordinal < 0 and counted.counted_from
        by = OPPOSITE.get(counted.by, counted.by) if is_reversed else counted.by
        node = Rank(of=node, by=by, place=abs(ordinal), when=counted.when)
    return node
