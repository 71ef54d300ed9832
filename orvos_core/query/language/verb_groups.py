"""A verb with the words that help it, and its subject: "the robot has not yet lifted"."""

from collections.abc import Sequence
from dataclasses import dataclass

from orvos_core.query.language.lexicon import is_a, members
from orvos_core.query.language.marks import (
    ends_name,
    leads_name,
    length_of,
    start_of,
    starts_name,
    word_at,
)
from orvos_core.query.language.tokens import Word
from orvos_core.query.language.verb_forms import inflection

_NOT_IN_A_SUBJECT = (
    *("STOP", "COMMA", "AND", "OR", "SUBORDINATOR", "COMMAND", "WHOSE", "MARKED"),
    *("RELATIVE", "BE", "ED", "PRESENT"),
)
_LONGEST_SUBJECT = 12
_LONGEST_ABSENCE = 9


@dataclass(frozen=True)
class Tense:
    form: str
    helpers: frozenset[str]

    @property
    def is_passive(self) -> bool:
        return self.form == "ED" and not self.helpers.isdisjoint(members("PASSIVE"))

    @property
    def is_finite(self) -> bool:
        return not self.helpers.isdisjoint(members("FINITE"))

    @property
    def is_now(self) -> bool:
        if self.helpers & {"was", "were", "did", "had", "to"}:
            return False
        return self.form != "ED" or bool(self.helpers & {"being", "getting"})

    @property
    def is_state(self) -> bool:
        """ "Is held" says how it is, and not what befell it."""
        is_present = bool(self.helpers & {"is", "are"})
        return self.form == "ED" and is_present and not self.helpers & {"been", "being"}


@dataclass(frozen=True)
class VerbGroup:
    words: list[Word]
    lead: int
    """Where its clause starts: at the "did" of "what did she lift"."""
    doer: int | None
    """Where its subject starts, unless that is the object being described."""
    start: int
    """Of its helpers."""
    at: int
    end: int
    tense: Tense

    @property
    def word(self) -> Word:
        return self.words[self.at]

    @property
    def before(self) -> Word:
        return word_at(self.words, self.start - 1)

    @property
    def helpers(self) -> list[Word]:
        return self.words[self.start : self.at]

    @property
    def is_joined(self) -> bool:
        """To an event before it: "picked up and put down"."""
        is_second = any(word.has("ACT") for word in self.words[: self.start])
        return is_second and (
            self.before.has("AND", "OR", "COMMA") or self.words[self.start].has("NOR")
        )

    @property
    def is_predicate(self) -> bool:
        """Unlike the participle of "the cup placed on the tray"."""
        is_asked = self.words[0].text in ("which", "what", "whichever")
        is_led = self.before.has("RELATIVE", "INDEFINITE") or self.is_joined
        return is_asked or is_led or self.tense.is_finite


def verb_group(words: list[Word], at: int, length: int, is_return: bool) -> VerbGroup:
    start = _first_helper(words, at)
    start = _start_of_absence(words, start) if is_return else start
    doer = _doer(words, start)
    lead = _fronted(words, doer) if doer else start
    helpers = frozenset(word.text for word in [*words[lead : doer or start], *words[start:at]])
    form = inflection(words[at].text.rpartition("-")[2]) or "ED"
    if is_a(words[at].text, "UNINFLECTED"):
        form = "BASE" if helpers & {"do", "does"} else "ED"
    return VerbGroup(words, lead, doer, start, at, at + length, Tense(form, helpers))


def _first_helper(words: Sequence[Word], at: int) -> int:
    while at:
        start, word = start_of(words, at, "WHEN", "FILLER", "HELPING"), words[at - 1]
        if start < at:
            is_name = words[start].has("ORDINAL") and word_at(words, start - 1).has("THE", "STOP")
            if is_name or words[start].has("RELATIVE", "ARTICLE"):
                break
            at = start
            continue
        is_ordered = word.text == "to" and any(w.has("ORDINAL", "LATEST") for w in words[:at])
        if not (word.has("PASSIVE", "FINITE", "NOT", "JUST") or is_ordered or is_manner(word)):
            break
        at -= 1
    return at


def is_manner(word: Word) -> bool:
    """An adverb that makes another event of it: "almost", "violently"."""
    is_adverb = word.has("NEARLY") or (word.has("ADVERB") and word.text.endswith("ly"))
    return is_adverb and not word.has("FILLER", "HELPING", "WHEN", "JUST")


def _start_of_absence(words: Sequence[Word], start: int) -> int:
    """ "Left the room and" adds nothing to "came back"."""
    if not word_at(words, start - 1).has("AND"):
        return start
    for at in range(start - 2, max(start - _LONGEST_ABSENCE, 0), -1):
        if length_of(words, at, "LEAVE") and not words[at - 1].has("THE"):
            return _first_helper(words, at)
        if words[at].has("NOUN", "MARKED") and not words[at].has("VIEW", "SCENERY", "ABSTRACT"):
            break
    return start


def _doer(words: Sequence[Word], end: int) -> int | None:
    """Where a name starts straight after another, as in "the cup the man in red"."""
    last = word_at(words, end - 1)
    if not (ends_name(last) or last.has("PRONOUN")):
        return None
    for at in range(end - 1, max(end - _LONGEST_SUBJECT, 0), -1):
        word, lead = words[at], _fronted(words, at)
        before = word_at(words, lead - 1)
        is_name = leads_name(word) and word.text not in ("me", "us", "him", "them")
        is_linked = before.text == "where" or (lead == at and _is_relative(words, lead - 1))
        is_asked = lead < at or before.text == "what"
        if (ends_name(before) and (is_name or (is_asked and starts_name(word)))) or (
            is_linked and starts_name(word)
        ):
            return at
        if word.has(*_NOT_IN_A_SUBJECT):
            break
    return None


def _is_relative(words: Sequence[Word], at: int) -> bool:
    """Unlike the "that" of "after that car"."""
    word, before = word_at(words, at), word_at(words, at - 1)
    is_pointing = word.text == "that" and before.has("PREPOSITION", "SUBORDINATOR", "COMMAND")
    return at > 0 and word.has("RELATIVE") and not is_pointing


def _fronted(words: Sequence[Word], doer: int) -> int:
    at = doer - 1 - word_at(words, doer - 1).has("NOT")
    is_asked = any(word.text in ("what", "which", "who", "where") for word in words[: max(at, 0)])
    return at if is_asked and words[at].has("FINITE") else doer
