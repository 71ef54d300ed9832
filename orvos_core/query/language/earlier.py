"""Where an object was: "that was on the left", "next to the laptop at first"."""

from dataclasses import replace

from orvos_core.query.language import noun_phrases, relations
from orvos_core.query.language.cursor import Cursor, Past
from orvos_core.query.language.grammar import Phrase, text_of
from orvos_core.query.language.referents import (
    EVENT_RELATIONS,
    HISTORIES,
    UNTRACKED,
    WHERE,
    Condition,
    Detail,
    Link,
    Place,
    Referent,
    Test,
    refusal,
)
from orvos_core.query.program import Motion, Order, Relation, When

_WHEN = {"initially": When.FIRST, "first": When.FIRST, "before": When.LAST, "just": When.LAST}
_ALWAYS = ("since", "ever")
_GRASPS = {Relation.HOLDING: Relation.PICKED_UP, Relation.HELD_BY: Relation.PICKED_UP_BY}
_UNKEPT = "only an earlier place is tracked, in the image or against another object"


def begin(cursor: Cursor, owner: Referent, time: str = "") -> None:
    """What is said of the owner from here on is of the past."""
    if cursor.past and cursor.past.owner is owner and not cursor.past.conditions:
        cursor.past.time = cursor.past.time or time
        return
    finish(cursor)
    cursor.past = Past(owner, len(owner.conditions), cursor.at - 1, time)


def begin_if_past(cursor: Cursor, owner: Referent, said: list[Phrase]) -> None:
    for phrase in said:
        if phrase.kind in ("past", "time") or phrase.text in ("was", "were"):
            begin(cursor, owner, phrase.value_of("PAST") or phrase.value_of("TIMED"))


def past(cursor: Cursor, phrase: Phrase) -> None:
    """ "Used to be", "started"."""
    if not cursor.relative:
        cursor.return_to_subject()
    begin(cursor, cursor.focus, phrase.value_of("PAST"))
    cursor.copula = True


def time(cursor: Cursor, phrase: Phrase) -> None:
    value = phrase.value_of("TIMED")
    if cursor.past:
        cursor.past.time = value if cursor.past.time != "initially" else "initially"
    elif cursor.next and not cursor.next_is("stop", "comma", "conjunction", "relative"):
        begin(cursor, cursor.focus if cursor.relative else cursor.holder, value)
    else:
        # "The leftmost cup at the start"
        cursor.past = Past(cursor.holder, 0, 0, value)
        finish(cursor)


def finish(cursor: Cursor) -> None:
    """Dates what has been said since `begin`."""
    told, cursor.past = cursor.past, None
    if not told:
        return
    owner, said = told.owner, cursor.phrases[told.start : cursor.at]
    if told.time == "anymore":
        _no_longer(told, said)
        return
    if told.time in _ALWAYS or (told.time and not told.conditions and not owner.ordinal):
        _was_there(cursor, told)
        return
    when = _WHEN.get(told.time, When.LAST)
    dated = [one for one in told.conditions if _date(one, when, bool(told.time))]
    if owner.ordinal and not owner.places and told.time:
        owner.conditions.append(Place(Order.LEFT, counted_from=True, when=when))
    elif told.time and not dated and not _date_detail(told, said, when):
        raise refusal(text_of(said), _UNKEPT)


def _no_longer(told: Past, said: list[Phrase]) -> None:
    """It was so before, and is not now."""
    present = [one for one in told.conditions if isinstance(one, Place | Link)]
    former = [replace(one, negated=False) for one in present]
    if not present or not all(_date(one, When.LAST, is_told=False) for one in former):
        raise refusal(text_of(said), _UNKEPT)
    for one in present:
        one.negated = True
    told.owner.conditions += former


def _was_there(cursor: Cursor, told: Past) -> None:
    """ "Was there from the start", and "was not there before"."""
    placed = [one for one in told.conditions if isinstance(one, Place | Link)]
    if any(isinstance(one, Test) for one in told.conditions):
        raise refusal(text_of(cursor.phrases[told.start : cursor.at]), UNTRACKED)
    if placed:
        told.owner.conditions += [replace(one, when=When.FIRST) for one in placed]
        return
    denied = [one for one in told.conditions if one.negated]
    for one in denied:
        one.negated = False
    told.owner.conditions.append(Test(Motion.ENTERED, negated=not (cursor.negated or denied)))
    cursor.negated = False


def _date(condition: Condition, when: When, is_told: bool) -> bool:
    """Whether the condition can be said of that time."""
    if isinstance(condition, Link) and condition.relation in _GRASPS:
        condition.relation = _GRASPS[condition.relation]
        condition.when = when if is_told else None
    elif isinstance(condition, Link):
        condition.when = condition.when if condition.relation in EVENT_RELATIONS else when
    elif isinstance(condition, Place):
        condition.when = when if condition.by in WHERE else None
        return condition.by not in (Order.FASTEST, Order.SLOWEST)
    else:
        return isinstance(condition, Test) and condition.motion in HISTORIES
    return True


def _date_detail(told: Past, said: list[Phrase], when: When) -> bool:
    """A picture shows only the present, so "on the shelf at first" needs the shelf's box."""
    for phrase in said:
        detail = next(
            (c for c in told.conditions if isinstance(c, Detail) and c.text == phrase.text), None
        )
        if detail and phrase.kind == "link" and phrase.get("RELATION"):
            anchor = noun_phrases.referent(phrase.all("noun_phrase")[0])
            if relations.is_object(anchor):
                told.owner.conditions.remove(detail)
                told.owner.conditions.append(
                    Link(Relation(phrase.value_of("RELATION")), [anchor], detail.negated, when)
                )
                return True
    return False
