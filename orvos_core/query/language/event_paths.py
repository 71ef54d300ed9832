"""Marks what follows the verb of an event: its particles, its agent, and where the object went."""

from collections.abc import Sequence
from typing import NamedTuple

from orvos_core.perception.vocabulary import BACKDROP, HOLDERS
from orvos_core.query.language.lexicon import can_move, is_a, is_inert, kind_of
from orvos_core.query.language.marks import (
    ends_name,
    entry,
    length_of,
    mark,
    noun_at,
    starts_name,
    word_at,
)
from orvos_core.query.language.tokens import Word
from orvos_core.query.language.verb_groups import VerbGroup

_ENDS = ("STOP", "COMMA", "AND", "OR", "RELATIVE", "SUBORDINATOR", "COMMAND", "BE", "EXCEPT")
_STUFF = ("SURFACE", "SCENERY", "VIEW", "ABSTRACT")
_ONTO = ("in", "on", "under", "over")
_WAYS = {
    "put_down": _ONTO,
    "added": (*_ONTO, "to", "from"),
    "returned": ("in", "to"),
    "hid": ("in", "under"),
    "picked_up": ("from", "along"),
    **dict.fromkeys(("taken", "held"), ("from", "along", "to")),
    **dict.fromkeys(("moved", "pushed", "went"), (*_ONTO, "to", "from", "along")),
}
"""The values of PATH that each kind of verb takes."""


class _Path(NamedTuple):
    length: int = 0
    """Of its preposition."""
    way: str = ""
    has_object: bool = False


def is_holder(noun: str | None, way: str, preposition: str) -> bool:
    """Whether an object could be seen to go that way, into it or out of it."""
    is_cover = is_a(preposition, "COVERING") and not is_a(noun, *_STUFF)
    is_any = not noun or is_a(noun, "ONE")
    return way != "along" and (is_cover or is_any or kind_of(noun) in HOLDERS)


def names_a_thing(words: Sequence[Word], at: int) -> bool:
    """Whether a name starts here with "the", and is of a thing that could be handled."""
    noun = noun_at(words, at)
    is_fixed = is_a(noun, *_STUFF, "PART") or kind_of(noun) in BACKDROP
    return word_at(words, at).has("ARTICLE") and bool(noun) and not is_fixed and not can_move(noun)


def is_in_hand(words: Sequence[Word], at: int) -> bool:
    return word_at(words, at).text in ("in", "between") and is_a(
        noun_at(words, at + 1), "HAND", "FINGER"
    )


def has_actor(words: Sequence[Word], start: int) -> bool:
    """Whether "by the robot" or "by someone" comes before the clause ends."""
    for at in range(start, len(words)):
        if words[at].has(*_ENDS):
            break
        if words[at].text == "by":
            is_vague = word_at(words, at + 1).has("PRONOUN", "INDEFINITE")
            return is_vague or is_a(noun_at(words, at + 1), "HAND", "PERSON", "VIEWER")
    return False


def after_particles(words: Sequence[Word], at: int) -> int:
    while length := _particle(words, at):
        at += length
    return at


def _particle(words: Sequence[Word], at: int) -> int:
    length, way = length_of(words, at, "AFTER_DEED"), length_of(words, at, "PATH", "RELATION")
    after, before = word_at(words, at + way), word_at(words, at - 1)
    is_way = way > length or (way == length and (starts_name(after) or after.has("SIDE")))
    is_side = (
        word_at(words, at).has("SIDE") and before.has("THE", "AT") and not before.has("PARTICLE")
    )
    return 0 if is_way or is_side else length


def _path_at(words: Sequence[Word], at: int, deed: str) -> _Path:
    length, way = entry(words, at, "PATH")
    if (
        way not in _WAYS.get(deed, ())
        or length_of(words, at, "RELATION", "WHEN", "AFTER_DEED") > length
    ):
        return _Path()
    after = word_at(words, at + length)
    is_named = bool(noun_at(words, at + length)) or after.has("PRONOUN", "INDEFINITE")
    if is_named:
        return _Path(length, way, has_object=True)
    is_place = (starts_name(after) or after.has("SIDE")) and not after.has("WHEN")
    return _Path() if is_place else _Path(length, way)


def _fronted_path(verb: VerbGroup) -> range:
    """The "under" of "under which cup did it go"."""
    words = verb.words
    which = next((at for at in reversed(range(verb.lead)) if words[at].text == "which"), 0)
    if verb.lead == verb.doer and which != verb.lead - 1:
        return range(0)
    starts = (
        at for at in range(max(which - 3, 0), which) if at + length_of(words, at, "PATH") == which
    )
    return range(next(starts, which), which)


def first_way(verb: VerbGroup, deed: str) -> str:
    """ "gap" for a preposition with no object, and "holder" for one that leads to a holder."""
    words = verb.words
    if verb.doer and (words[verb.lead - 1].text == "where" or _fronted_path(verb)):
        return "gap"
    for at in range(verb.end, len(words)):
        length, way, has_object = _path_at(words, at, deed)
        if has_object:
            noun, last = noun_at(words, at + length), words[at + length - 1].text
            return "holder" if is_holder(noun, way, last) else ""
        if length and (verb.doer or not _particle(words, at)):
            return "gap"
        if not (starts_name(words[at]) or words[at].has("FILLER", "WHEN") or _particle(words, at)):
            break
    return ""


def mark_paths(verb: VerbGroup, deed: str) -> None:
    words, at = verb.words, _mark_same_place(verb, deed)
    is_lacking = verb.doer is not None
    while at < len(words) and not words[at].has(*_ENDS):
        length, way, has_object = _path_at(words, at, deed)
        particle = _particle(words, at)
        is_stranded = (
            is_lacking and way != "along" and (not particle or _needs_path(verb, deed, at))
        )
        if length and (has_object or is_stranded):
            mark(words, at, length, "WAY" if has_object else "GAP", way)
        elif length := particle:
            mark(words, at, length, "FILLER")
        elif _is_agent(verb, deed, at):
            mark(words, at, 1, "AGENT")
        else:
            # The "to" of "next to" and "closer to" starts no path.
            length = length_of(words, at, "RELATION") or 2 * words[at].has("DISTANCE")
        at += length or 1
    if verb.doer:
        _strand(verb, deed)


def _needs_path(verb: VerbGroup, deed: str, at: int) -> bool:
    """Whether "in" or "off" lacks an object, in a clause that has all its others."""
    has_patient = verb.tense.is_passive or any(
        ends_name(w) or w.has("PRONOUN") for w in verb.words[verb.end : at]
    )
    return deed in ("went", "hid") or has_patient


def _is_agent(verb: VerbGroup, deed: str, at: int) -> bool:
    """ "By the robot" is, and "put down by the laptop" says where."""
    words, noun = verb.words, noun_at(verb.words, at + 1)
    if words[at].text == "from":
        return deed == "put_down" and is_a(noun, "HAND")
    is_where = deed not in ("touched", "moved", "pushed", "hid") and is_inert(noun)
    is_where = is_where or is_a(noun, *_STUFF)
    has_agent = not verb.tense.is_passive and (
        verb.doer is not None or starts_name(words[verb.end])
    )
    return words[at].text == "by" and not is_where and not has_agent


def _mark_same_place(verb: VerbGroup, deed: str) -> int:
    """ "Is no longer where it was". Returns where it ends."""
    words, at = verb.words, verb.end
    while deed == "stayed" or is_a(verb.word.text, "PASSIVE"):
        length = length_of(words, at, "UNCHANGED", "CHANGED", "FILLER", "POSTURE")
        if word_at(words, at).has("NOT"):
            mark(words, at, length := 1, "DENIAL")
        elif word_at(words, at).text == "no":
            mark(words, at, length := length_of(words, at, "WHEN") or 1, "DENIAL")
        elif length:
            mark(words, at, length, "SAME")
        else:
            break
        at += length
    return at


def _strand(verb: VerbGroup, deed: str) -> None:
    """ "Under which it went" and "where it went" become "which it went under"."""
    words, link = verb.words, verb.words[verb.lead - 1]
    if link.text == "where" and deed in _WAYS:
        is_relative = ends_name(word_at(words, verb.lead - 2))
        link.classes = {"RELATIVE" if is_relative else "ONE": (1, "")}
        if not any(word.has("GAP") for word in words[verb.end :]):
            words.insert(verb.end, Word("to", "to", classes={"GAP": (1, "in"), "MARKED": (1, "")}))
    elif path := _fronted_path(verb):
        mark(words, path.start, len(path), "GAP", entry(words, path.start, "PATH")[1])
        words[path.start : verb.end] = [
            *words[path.stop : verb.end],
            *words[path.start : path.stop],
        ]
