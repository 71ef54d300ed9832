"""Reads what follows the verb of an event: its object, agent, paths and time."""

from dataclasses import replace

from orvos_core.query.language import noun_phrases, places, relations
from orvos_core.query.language.cursor import Cursor
from orvos_core.query.language.event_conditions import Event
from orvos_core.query.language.event_paths import is_holder
from orvos_core.query.language.grammar import Phrase, text_of
from orvos_core.query.language.lexicon import is_a
from orvos_core.query.language.referents import (
    UNTRACKED,
    Condition,
    Detail,
    Link,
    Referent,
    refusal,
)
from orvos_core.query.program import Relation, When

_AFTER_A_NAME = ("time", "path", "agent", "event", "stop", "comma", "be", "exception")
_BY_WAY = {"from": Relation.CAME_OUT_OF, "over": Relation.TOOK_IN}
_UNORDERED = "events are not counted, and are ordered only from the first or the last"


def read(cursor: Cursor, event: Event) -> None:
    while phrase := cursor.next:
        if phrase.kind == "time":
            event.at_time(cursor.take().value_of("TIMED"))
        elif phrase.kind == "path" and phrase.get("GAP"):
            event.gap = cursor.take().value_of("GAP")
        elif phrase.kind == "path":
            event.paths += _path(cursor, event, cursor.take())
        elif phrase.kind == "agent":
            event.agents += _named(cursor, cursor.take().all("noun_phrase")[0])
        elif phrase.starts("TIME", "REPEATED"):
            raise refusal(text_of(cursor.take_until("comma")), _UNORDERED)
        elif phrase.kind == "infinitive":
            raise refusal(text_of(cursor.take_until("comma")), "why it was done cannot be seen")
        elif phrase.kind == "noun_phrase" and not event.patients and not phrase.starts("SIDE"):
            event.patients = _objects(cursor, event, cursor.take())
        elif phrase.kind == "place" and phrase.starts("FROM") and not event.patients:
            sides = places.places(cursor.take())
            event.paths += [replace(side, counted_from=False, when=When.LAST) for side in sides]
        else:
            break


def _objects(cursor: Cursor, event: Event, phrase: Phrase) -> list[Referent]:
    found = _named(cursor, phrase)
    if event.deed in ("returned", "entered") and not relations.is_object(found[0]):
        event.paths += [] if is_a(found[0].noun, "VIEW") else [Detail(f"in {phrase.text}")]
        return []
    if not noun_phrases.has_head(phrase) or not relations.is_object(found[0]):
        raise refusal(f"{event.text} {phrase.text}", UNTRACKED)
    return found


def _named(cursor: Cursor, first: Phrase) -> list[Referent]:
    """With what is said of it before the event's clause goes on."""
    about = [first]
    while cursor.next and not cursor.next_is(*_AFTER_A_NAME) and not cursor.next_starts("TIME"):
        after = [phrase.kind for phrase in cursor.phrases[cursor.at + 1 : cursor.at + 2]]
        if cursor.next_is("conjunction") and after != ["noun_phrase"]:
            break
        is_clause = cursor.next_is("relative", "doer")
        about += cursor.take_until("comma") if is_clause else [cursor.take()]
    return described(cursor, about)


def described(cursor: Cursor, about: list[Phrase]) -> list[Referent]:
    return cursor.describe(about) if about[1:] else [noun_phrases.referent(about[0])]


def _path(cursor: Cursor, event: Event, phrase: Phrase) -> list[Condition]:
    preposition, named = phrase.parts
    way, ground = preposition.value, noun_phrases.referent(named)
    if ground.pronoun:
        return [Detail(phrase.text)]
    if relations.is_object(ground) and is_holder(ground.noun, way, preposition.words[-1].text):
        return [Link(_BY_WAY.get(way, Relation.WENT_INTO), [one]) for one in _named(cursor, named)]
    if is_a(ground.noun, "VIEW") and way in ("in", "to"):
        event.deed = event.deed if event.deed == "returned" else "added"
        return []
    if event.deed == "returned" and way == "to" and relations.is_object(ground):
        event.deed = "put_down"
    if way in ("to", "along") and is_a(ground.noun, "SUPPORT", "SURFACE", "WIDE"):
        way = "on"
    return [Detail(f"{way if way in ('in', 'on', 'from') else preposition.text} {named.text}")]
