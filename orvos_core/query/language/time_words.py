"""Marks the words that say when something was so: "at first", "last", "used to be"."""

from collections.abc import Sequence

from orvos_core.query.language.marks import (
    entry,
    keep_relative,
    length_of,
    mark,
    start_of,
    starts_name,
    word_at,
)
from orvos_core.query.language.tokens import Word

_OF_PLACES = ("initially", "before", "since")
_MOTIONS = ("MOVE", "GAIT", "STATE", "EVENT", "HEADING")
_PLACING = (
    "RELATION",
    "AT",
    "SIDE",
    "ORDER",
    "DISTANCE",
    "ARTICLE",
    "POSTURE",
    "WHEN",
    "FILLER",
    "ORDINAL",
)
_SUBJECTS = ("RELATIVE", "NOUN", "ONE", "INDEFINITE", "TIMED", "AND", "NOT", "FILLER")
_AROUND_A_MOVE = (
    *("ARTICLE", "PRONOUN", "ALL", "INDEFINITE", "ONE", "PASSIVE", "AFTER_DEED", "HAND", "VIEWER"),
    "PERSON",
)


def mark_clauses(words: list[Word]) -> None:
    """ "Before it was moved" and "before the shuffle" date a place, and are no events."""
    is_past = False
    for at, word in enumerate(words):
        deed = "" if word.has("SIDE", "NOUN", "COMMAND") else entry(words, at, "DEED")[1]
        is_past = (is_past and deed in ("", "went")) or _is_past(words, at)
        if word.text == "before" and is_past and (end := _end_of_move(words, at + 1)):
            is_own = any(later.text in ("it", "being", "last") for later in words[at:end])
            mark(words, at, end - at, "TIMED", "before" if is_own else "initially")


def _is_past(words: Sequence[Word], at: int) -> bool:
    return words[at].text in ("was", "were") or length_of(words, at, "FORMER") > 0


def _end_of_move(words: Sequence[Word], at: int) -> int:
    """0 if the words tell of no move."""
    is_move = False
    while True:
        word, length = word_at(words, at), length_of(words, at, "REARRANGING", "DEED")
        is_subject = not is_move and word.has("NOUN", "ORDINAL")
        if not (length or is_subject or word.has(*_AROUND_A_MOVE)):
            return at if is_move else 0
        is_move, at = is_move or length > 0, at + (length or 1)


def mark_times(words: list[Word]) -> None:
    has_event = any(word.has("ACT", "EVENT", "MOVE", "NEWCOMER") for word in words)
    is_past = is_done = False
    for at, word in enumerate(words):
        _mark_former(words, at)
        is_past = is_past or word.has("PAST") or word.text in ("was", "were", "been")
        is_done = is_done or word.has("ACT")
        if word.has("LATEST") and has_event and word_at(words, at - 1).has("ARTICLE", "STOP"):
            mark(words, at, word.classes["LATEST"][0], "ORDINAL", word.classes["LATEST"][1])
        elif is_past and word.text == "now" and words[at - 1].has("AND", "COMMA"):
            mark(words, at, 1, "FILLER" if word_at(words, at + 1).has("BE", "ACT") else "BE")
        elif length := length_of(words, at, "ENDING"):
            mark(words, at, length, "BE")
        elif word.has("WHEN", "ORDINAL") and not word.has("MARKED"):
            _mark_time(words, at, is_past, is_done)


def _mark_former(words: list[Word], at: int) -> None:
    length, value = entry(words, at, "FORMER")
    before, after = word_at(words, at - 1), word_at(words, at + length)
    is_verb = before.has("RELATIVE", "TIMED") if value == "stood" else before.has(*_SUBJECTS)
    is_infinitive = after.has("TO") and not word_at(words, at + length + 1).has("THE", "SIDE")
    if length and is_verb and after.has(*_PLACING, "STOP") and not is_infinitive:
        mark(words, at, length, "PAST", "initially" if value == "initially" else "before")
        keep_relative(words, at - 1)


def _mark_time(words: list[Word], at: int, is_past: bool, is_done: bool) -> None:
    """It follows "was" or the like if `is_past`, and the verb of an event if `is_done`."""
    word = words[at]
    found = (word.classes.get(name, (0, "")) for name in ("WHEN", "ORDINAL"))
    length, value = max(found, key=lambda one: one[0])
    if not _is_adverb(words, at, length, value):
        return
    if is_done or _dates_a_place(words, at, length, value, is_past):
        mark(words, at, length, "TIMED", "before" if word.has("SOMETIME") else value)
        keep_relative(words, at - 1)
        for start in (start_of(words, at, "THERE_THEN"), at + length):
            if (
                is_past
                and (size := length_of(words, start, "THERE_THEN"))
                and not starts_name(word_at(words, start + size))
            ):
                mark(words, start, size, "FILLER")


def _is_adverb(words: Sequence[Word], at: int, length: int, value: str) -> bool:
    """Not in "the first cup", "before the bus" or "at the start of the line"."""
    word, before, after = words[at], word_at(words, at - 1), word_at(words, at + length)
    if after.has("OF", "NOUN"):
        return False
    has_other_uses = word.has("ORDINAL", "SUBORDINATOR", "PREPOSITION", "AND", "ARTICLE")
    if not has_other_uses or value == "initially" or (word.has("SOMETIME") and before.has("BE")):
        return True
    is_in_a_name = before.has("DETERMINER") and not before.has("RELATIVE")
    is_joining = word.has("AND") and not after.has("STOP", "COMMA")
    return not (is_in_a_name or is_joining or starts_name(after) or after.has("FROM", "ING"))


def _dates_a_place(words: Sequence[Word], at: int, length: int, value: str, is_past: bool) -> bool:
    """The times of "moved first" and "no longer moving" belong to the motion."""
    word, after = words[at], word_at(words, at + length)
    if value == "anymore":
        return not any(one.has(*_MOTIONS) and not one.has("PREPOSITION") for one in words)
    recent = (one for one in words[:at][-3:] if not one.has("NOUN", "PREPOSITION"))
    if value not in ("before", "since") and any(one.has(*_MOTIONS) for one in recent):
        return False
    if is_past or after.text == "been":
        return (value == "first" and not after.has("TO")) or not (
            word.has("ORDINAL") or value == "last"
        )
    return value in _OF_PLACES and word.text not in ("before", "earlier")
