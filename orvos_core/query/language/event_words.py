"""Marks the words that tell of an event: its verb, with its helpers and subject, or a modifier."""

from collections.abc import Sequence

from orvos_core.query.language import event_paths, event_verbs
from orvos_core.query.language.lexicon import is_a, singular
from orvos_core.query.language.marks import entry, keep_relative, length_of, mark, start_of, word_at
from orvos_core.query.language.tokens import Word
from orvos_core.query.language.verb_forms import inflection
from orvos_core.query.language.verb_groups import VerbGroup, is_manner, verb_group
from orvos_core.query.language.word_classes import THINGS

_READ_ELSEWHERE = (
    *("PLACED", "POSTURE", "CLAD", "SEEN", "SAYS", "WRITTEN", "RELATION", "STATE", "EVENT"),
    "FORMER",
)
_MODIFIERS = ("ADJECTIVE", "NUMBER", "DEGREE", "ORDER", "ORDINAL", "FILLER")


def mark_events(words: list[Word]) -> None:
    for at, word in enumerate(words):
        _mark_modifier(words, at)
        length, deed = _deed(words, at)
        if not at or not deed:
            continue
        verb = verb_group(words, at, length, is_return=deed == "returned")
        is_in_hand = deed == "held" and event_paths.is_in_hand(words, verb.end)
        if is_in_hand and not event_verbs.is_past(verb):
            if verb.tense.form == "ED":
                mark(words, at, length, "FILLER")  # "Held in the gripper" is in the gripper.
        elif word.has("BE") or event_verbs.is_event(verb, deed):
            _mark_verb(verb, deed)


def _deed(words: Sequence[Word], at: int) -> tuple[int, str]:
    """The length of the verb here, and its value of DEED. Any other past verb is "untracked"."""
    word = words[at]
    if length_of(words, at, "DEED"):
        return entry(words, at, "DEED")
    is_got = word.text == "is" and word_at(words, at + 1).text == "got"  # "He's got"
    if word.has("BE") and not is_got:
        return _state(words, at)
    if word.text in ("has", "have", "had") or is_got:
        where = at + 1 + (word_at(words, at + 1).text == "got")
        is_held = word_at(words, where).text == "in"
        is_held = is_held and is_a(singular(word_at(words, where + 2).text), "HAND")
        return where + 3 - at, "held" if is_held else ""
    is_other = word.tag == "ED" and not length_of(words, at, *_READ_ELSEWHERE)
    return 1, "untracked" if is_other else ""


def _state(words: Sequence[Word], at: int) -> tuple[int, str]:
    """ "Is still where it was", "is somewhere else", "is back"."""
    if [word.text for word in words[at + 1 :]] == ["back"] and words[at - 1].has("RELATIVE"):
        return 2, "returned"
    where = at + 1
    while length := length_of(words, where, "NOT", "FILLER", "STATE", "POSTURE", "WHEN"):
        where += length
    if length_of(words, where, "CHANGED"):
        return 1, "moved"
    return 1, "stayed" if length_of(words, where, "UNCHANGED") > 2 else ""


def _mark_modifier(words: list[Word], at: int) -> None:
    """ "The new bottle", "the most recently lifted cup", "left untouched"."""
    length, deed = entry(words, at, "DONE")
    start = start_of(words, at, "WHEN", "JUST")
    start += start < at and words[start].has("ARTICLE")
    if not deed and start < at and inflection(words[at].text) == "ED":
        length, deed = entry(words, at, "DEED")
    if deed in ("", "went", "hid"):
        return
    name = next((i for i in range(at + length, len(words)) if words[i].tag != "ADJECTIVE"), -1)
    if word_at(words, name).has("NOUN", "ONE"):
        is_title = not words[name].has(*THINGS) and word_at(words, name + 1).has("NOUN")
        if not _is_definite(words, start) or (is_title and words[at].text == "new"):
            return  # "A new car", "the New York sign"
    elif words[at].text.startswith("un"):
        if length_of(words, at - 1, "REMAIN"):
            mark(words, at - 1, 1, "BE")
    elif not (words[at].text.startswith("new") and any(w.has("BE") for w in words[:at][-2:])):
        return
    if start < at:
        mark(words, start, at - start, "TIMED", _time(words[start])[1])
    mark(words, at, length, "MADE", deed)


def _is_definite(words: Sequence[Word], start: int) -> bool:
    """Whether a modifier is in a name that starts with "the", or that starts a terse query."""
    lead = start - 1
    while word_at(words, lead).has(*_MODIFIERS):
        lead -= 1
    return lead < 0 or words[lead].has("ARTICLE", "ALL") or words[lead].text in ("which", "any")


def _time(word: Word) -> tuple[int, str]:
    return word.classes.get("WHEN", (1, "just" if word.has("JUST") else ""))


def _mark_verb(verb: VerbGroup, deed: str) -> None:
    words, at = verb.words, verb.start
    where = event_paths.after_particles(words, verb.end)
    is_in_view = word_at(words, where + length_of(words, where, "FILLER") - 1).has("VIEW")
    if any(map(is_manner, verb.helpers)):
        deed = "untracked"
    elif deed == "put_down" and is_in_view:
        deed = "added"
    while at < verb.at:
        length, time = _time(words[at])
        is_denial = words[at].has("NOT") or (words[at].text == "yet" and words[at + 1].has("TO"))
        mark(words, at, length, "DENIAL" if is_denial else "TIMED" if time else "HELPER", time)
        at += length
    if verb.doer:
        for at in range(verb.lead, verb.doer):
            mark(words, at, 1, "FRONTED")
        words[verb.doer].classes["DOER"] = (1, "")
    keep_relative(words, verb.lead - 1)
    mark(words, verb.at, verb.end - verb.at, "ACT", deed)
    verb.word.tag = verb.tense.form
    event_paths.mark_paths(verb, deed)
