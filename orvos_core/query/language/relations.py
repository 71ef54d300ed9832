"""Whether a preposition relates two objects, places one in the image, or only describes it."""

from orvos_core.perception.vocabulary import HOLDERS, KINDS
from orvos_core.query.language import noun_phrases, places
from orvos_core.query.language.grammar import Phrase
from orvos_core.query.language.lexicon import is_a, is_alive, is_inert, kind_of
from orvos_core.query.language.referents import (
    UNSEEN,
    Condition,
    Detail,
    Link,
    Look,
    Place,
    Referent,
    refusal,
)
from orvos_core.query.program import Order, Relation

INVERSE = {
    Relation.HOLDING: Relation.HELD_BY,
    Relation.ON: Relation.SUPPORTING,
    Relation.IN: Relation.CONTAINING,
    Relation.ABOVE: Relation.BELOW,
    Relation.BEHIND: Relation.IN_FRONT_OF,
    Relation.NEXT_TO: Relation.NEXT_TO,
    Relation.TOUCHING: Relation.TOUCHING,
}
INVERSE |= {second: first for first, second in INVERSE.items()}
BY_SIDE = {
    "left": Relation.LEFT_OF,
    "right": Relation.RIGHT_OF,
    "top": Relation.ABOVE,
    "bottom": Relation.BELOW,
    "nearest": Relation.IN_FRONT_OF,
    "farthest": Relation.BEHIND,
}
_AMONG_OTHERS = {
    Relation.ABOVE: Order.TOP,
    Relation.BELOW: Order.BOTTOM,
    Relation.BEHIND: Order.FARTHEST,
    Relation.IN_FRONT_OF: Order.NEAREST,
}


def is_viewer(anchor: Referent) -> bool:
    is_ours = anchor.determiner == "owned" and anchor.noun in ("car", "vehicle", "position", "body")
    is_plain = not anchor.conditions and is_a(anchor.noun, "VIEWER") and " " not in str(anchor.noun)
    return (
        anchor.pronoun == "speaker" or is_ours or (is_plain and anchor.determiner != "indefinite")
    )


def is_object(anchor: Referent) -> bool:
    """Whether it has a box that a relation could be measured to."""
    is_stuff = is_a(anchor.noun, "SURFACE", "SCENERY", "VIEW", "ABSTRACT")
    is_stuff = is_stuff and not str(anchor.noun).endswith(("screen", "bus stop", "picture frame"))
    is_own = anchor.determiner == "owned" and is_a(anchor.noun, "PART")
    return not (anchor.pronoun or is_stuff or is_own)


def _is_group(anchor: Referent, subject: Referent) -> bool:
    """Whether it is the set that the subject is one of: "the others", "the row"."""
    if any(condition not in subject.conditions for condition in anchor.conditions):
        return False
    is_same = anchor.plural and anchor.noun in (None, subject.noun) and anchor.number != 2
    return is_same or anchor.noun in ("group", "row", "line", "cluster", "pile", "bunch")


def conditions(phrase: Phrase, subject: Referent) -> list[Condition]:
    """Of a phrase that has an object. With none, it is for the caller to keep as a detail."""
    named = phrase.get("noun_phrase")
    assert named
    anchor = noun_phrases.referent(named)
    match phrase.kind:
        case "distance":
            return _distance(phrase, anchor, subject)
        case "side_of":
            return _side_of(phrase, anchor, subject)
        case "comparison":
            return _comparison(phrase, anchor, subject)
        case "flanked":
            anchors = [noun_phrases.referent(part) for part in phrase.all("noun_phrase")]
            return [Link(Relation.BETWEEN, anchors)]
    if phrase.get("resumed"):
        pairs = zip(phrase.all("noun_phrase"), phrase.all("resumed"), strict=True)
        found = [_resumed(resumed, noun_phrases.referent(one)) for one, resumed in pairs]
        return [link for link in found if link] if all(found) else []
    if not (value := phrase.value_of("RELATION")):
        return []
    return _relation(Relation(value), named, anchor, subject)


def _relation(
    relation: Relation, named: Phrase, anchor: Referent, subject: Referent
) -> list[Condition]:
    is_near = relation is Relation.IN_FRONT_OF or (
        relation is Relation.NEXT_TO and anchor.noun != "robot"
    )
    if is_near and is_viewer(anchor):
        return [Place(Order.NEAREST, soft=True)]
    if relation in _AMONG_OTHERS and named.get("OTHERS") and named.starts("ALL"):
        return [Place(_AMONG_OTHERS[relation])]
    if relation in (Relation.IN, Relation.BETWEEN) and is_a(anchor.noun, "FINGER") and anchor.whole:
        return _in_hand(anchor, subject)
    if relation is Relation.IN and is_a(anchor.noun, "HAND"):
        return _in_hand(anchor, subject)
    if relation is Relation.IN and is_a(subject.noun, "CONTENTS") and not _is_ranked(anchor):
        return []
    if not is_object(anchor):
        return []
    if relation in (Relation.ON, Relation.IN):
        is_holder = kind_of(anchor.noun) in HOLDERS or anchor.other or _is_ranked(anchor)
        is_used = is_alive(subject.noun) and kind_of(anchor.noun) in ("laptop", "towel", "bag")
        if not is_holder or is_used or noun_phrases.is_worn(named):
            return []
    if relation is Relation.HOLDING and is_inert(subject.noun):
        is_open = kind_of(subject.noun) in KINDS["container"]
        return [Link(Relation.CONTAINING, [anchor])] if is_open else []
    if relation is Relation.BETWEEN:
        return [Link(relation, _pair(anchor))]
    return [Link(relation, [anchor])]


def _in_hand(hand: Referent, subject: Referent) -> list[Condition]:
    """ "In her hand" is held by a person. "In the hand of" is completed by the next phrase."""
    if hand.whole and not hand.conditions:
        return [Link(Relation.HELD_BY, [hand.whole])]
    if is_alive(subject.noun) and hand.determiner != "definite":
        return []
    is_human = hand.noun in ("hand", "arm") and hand.determiner in ("", "owned")
    if is_human and hand.conditions:
        return []
    return [Link(Relation.HELD_BY, [Referent("person") if is_human else hand])]


def _is_ranked(anchor: Referent) -> bool:
    sized = (Order.LARGEST, Order.SMALLEST, Order.TALLEST)
    is_placed = any(not (place.soft and place.by in sized) for place in anchor.places)
    return (is_placed or bool(anchor.ordinal)) and not is_a(anchor.noun, "GROUP", "PART")


def _pair(anchor: Referent) -> list[Referent]:
    """ "The yellow and blue blocks" are a yellow one and a blue one."""
    for look in anchor.looks:
        first, joined, second = look.rpartition(" and ")
        if joined and anchor.plural:
            rest = [c for c in anchor.conditions if c != Look(look)]
            return [Referent(anchor.noun, [Look(text), *rest]) for text in (first, second)]
    return [anchor]


def _resumed(resumed: Phrase, anchor: Referent) -> Link | None:
    """ "With a spoon in it", "with a cup in her hand"."""
    if resumed.get("HAND"):
        return Link(Relation.HOLDING, [anchor]) if resumed.value_of("RELATION") == "in" else None
    if lateral := resumed.value_of("LATERAL"):
        return Link(Relation(lateral), [anchor]) if is_object(anchor) else None
    relation = INVERSE.get(Relation(resumed.value_of("RELATION") or resumed.value_of("WITHIN")))
    if resumed.get("HIDDEN") and relation:
        return Link(Relation.TOOK_IN, [anchor])
    is_thing = anchor.noun is None or is_a(anchor.noun, "EVERYDAY", "PERSON")
    is_thing = is_thing and anchor.noun not in ("picture", "face", "flower", "cheese")
    return Link(relation, [anchor]) if relation and is_thing else None


def _distance(phrase: Phrase, anchor: Referent, subject: Referent) -> list[Condition]:
    if rival := phrase.get("rival"):
        if not is_viewer(anchor):
            raise refusal(phrase.text, "two distances can only be compared from the camera")
        relation = BY_SIDE[phrase.value_of("DISTANCE")]
        return [Link(relation, [noun_phrases.referent(rival.parts[0])])]
    subject.ordinal = places.ordinal(phrase) or subject.ordinal
    return by_distance(Order(phrase.value_of("DISTANCE")), anchor)


def by_distance(order: Order, anchor: Referent) -> list[Condition]:
    if is_viewer(anchor) or anchor.noun in ("screen", "frame"):
        return [Place(order, counted_from=True)]
    if not is_object(anchor):
        return []
    return [
        Link(Relation.CLOSEST_TO if order is Order.NEAREST else Relation.FARTHEST_FROM, [anchor])
    ]


def _side_of(phrase: Phrase, anchor: Referent, subject: Referent) -> list[Condition]:
    sides = [side.value for side in phrase.all("SIDE")]
    said = {word.text for part in phrase.parts[:-1] for word in part.words}
    is_on_top = sides == ["top"] and not said & {"the", "at", "to"}
    is_beside = "to" in said or not phrase.starts("AT") or "front" in said
    is_beside = is_beside and not (phrase.get("EXTREME") and is_a(anchor.noun, "SUPPORT"))
    is_beside = is_beside and "close" not in said
    is_wide = is_a(anchor.noun, "SUPPORT", "WIDE")
    is_beside = is_beside and not (is_wide and phrase.get("EDGE") and "to" not in said)
    is_surface = is_wide and not is_beside and not is_on_top
    if is_on_top and (is_a(anchor.noun, "SUPPORT") or not is_object(anchor)):
        return []
    if (
        is_viewer(anchor)
        or is_a(anchor.noun, "VIEW")
        or (_is_group(anchor, subject) and not is_on_top)
    ):
        subject.ordinal = places.ordinal(phrase) or subject.ordinal
        return [*places.places(phrase)]
    if is_surface or not is_object(anchor):
        if anchor.pronoun or sides == ["nearest"] or (sides == ["middle"] and not is_surface):
            return []
        subject.ordinal = places.ordinal(phrase) or subject.ordinal
        where = "by" if is_beside else "on" if is_wide or is_a(anchor.noun, "SURFACE") else "in"
        return [*places.places(phrase), Detail(f"{where} {phrase.parts[-1].text}")]
    if is_on_top:
        return [Link(Relation.ON, [anchor])]
    subject.ordinal = places.ordinal(phrase) or subject.ordinal
    if is_a(anchor.noun, "GROUP") or (sides == ["middle"] and is_a(anchor.noun, "PORTION")):
        return [*places.places(phrase), Detail(f"in {phrase.parts[-1].text}")]
    if sides == ["middle"]:
        return [Link(Relation.BETWEEN, _pair(anchor))]
    if not {"left", "right"} & {*sides} and said & {"at", "on", "the"} and "to" not in said:
        # "At the top of the pile" and "on the back of the truck" are within it.
        return (
            [Link(Relation.IN_FRONT_OF, [anchor])] if said == {"in", "the", "front", "of"} else []
        )
    return [Link(BY_SIDE[side], [anchor]) for side in sides if side in BY_SIDE]


def _comparison(phrase: Phrase, anchor: Referent, subject: Referent) -> list[Condition]:
    scale = phrase.get("DEGREE", "DISTANCE", "SIDE")
    is_all = anchor.other or _is_group(anchor, subject)
    if scale and is_all:
        return [Place(Order(scale.value))]
    if phrase.starts("INVISIBLE"):
        raise refusal(phrase.text, UNSEEN)
    if scale and scale.value in BY_SIDE and is_object(anchor):
        return [Link(BY_SIDE[scale.value], [anchor])]
    return []
