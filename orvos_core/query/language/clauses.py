"""Cuts a query's phrases into clauses."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from orvos_core.query.language import noun_phrases
from orvos_core.query.language.cursor import WITH_OBJECT
from orvos_core.query.language.grammar import Phrase, text_of
from orvos_core.query.language.lexicon import is_a
from orvos_core.query.language.referents import Referent

_JOINTS = ("stop", "comma", "conjunction", "subordinator")
_SKIPPED = (*_JOINTS, "request")
_PREDICATES = ("be", "verb", "auxiliary", "motion", "event", "command")


@dataclass
class Clause:
    phrases: list[Phrase] = field(default_factory=list)
    body: list[Phrase] = field(default_factory=list)
    """Without the words that join it to the clause before."""

    def append(self, phrase: Phrase) -> None:
        self.phrases.append(phrase)
        if self.body or phrase.kind not in _SKIPPED:
            self.body.append(phrase)

    @property
    def command(self) -> Phrase | None:
        return next((p for p in self.body[:3] if p.kind == "command"), None)

    @property
    def subject(self) -> Referent:
        first = next((p for p in self.body if p.kind != "there"), None)
        return noun_phrases.referent(first) if first and first.kind == "noun_phrase" else Referent()

    @property
    def is_forbidding(self) -> bool:
        return self.command is not None and any(p.kind == "negation" for p in self.body[:2])

    @property
    def is_timing(self) -> bool:
        """ "Once the car has passed" says when to act, and not what is so now."""
        return any(p.kind == "subordinator" and p.starts("TIME") for p in self.phrases[:3])

    @property
    def is_fronted(self) -> bool:
        """ "To the right of the laptop", before "there is a cup"."""
        return all(p.kind in (*WITH_OBJECT, "place", *_SKIPPED) for p in self.body)

    @property
    def text(self) -> str:
        kept = [p for p in self.phrases if p.kind != "request"]
        while kept and kept[0].kind in ("stop", "comma", "conjunction"):
            del kept[0]
        return text_of(kept)


def split(phrases: Sequence[Phrase]) -> list[Clause]:
    phrases = [phrase for phrase in phrases if phrase.kind != "filler"]
    is_command = any(phrase.kind == "command" for phrase in phrases)
    clauses = [Clause()]
    for at, phrase in enumerate(phrases):
        if clauses[-1].body and _starts_clause(phrases[at : at + 6], clauses[-1], is_command):
            clauses.append(Clause())
        clauses[-1].append(phrase)
    return [clause for clause in clauses if clause.body]


def _starts_clause(ahead: Sequence[Phrase], current: Clause, is_command: bool) -> bool:
    first, last = ahead[0], current.body[-1]
    if first.kind == "stop":
        return True
    if first.kind in ("command", "request"):
        is_led = all(p.kind in ("adverb", "negation", "auxiliary") for p in current.body)
        return not (is_led or last.kind == "negation" or last.text in ("i", "we"))
    if first.kind == "there":
        return first.text.startswith("there") or last.kind not in ("noun_phrase", *WITH_OBJECT)
    words = [p for p in ahead if p.kind not in _SKIPPED]
    has_verb = len(words) > 1 and (words[1].kind in _PREDICATES or words[1].starts("PRESENT"))
    if first.kind in _JOINTS:
        if not words:
            return False
        is_pronoun = words[0].kind == "noun_phrase" and words[0].get("PRONOUN") is not None
        is_dependent = first.kind == "subordinator" and is_command
        is_dependent = is_dependent and (last.kind != "stranded" or not _names(current))
        is_order = any(
            p.kind == "command" for p in words[: 1 + (words[0].kind in ("adverb", "negation"))]
        )
        is_remark = (
            current.command is not None and first.kind == "comma" and words[0].kind == "noun_phrase"
        )
        is_remark = is_remark and has_verb and words[1].kind in ("be", "auxiliary")
        return (
            is_order
            or words[0].kind == "there"
            or is_dependent
            or is_remark
            or (is_pronoun and has_verb)
        )
    if not is_command or last.kind in ("relative", "command") or first.kind == "doer":
        return False
    return (first.text in ("i", "we", "it", "he", "she") and has_verb) or _says_how(ahead, current)


def _names(clause: Clause) -> list[Phrase]:
    named = (p if p.kind == "noun_phrase" else p.get("noun_phrase") for p in clause.body)
    return [phrase for phrase in named if phrase]


def _says_how(ahead: Sequence[Phrase], current: Clause) -> bool:
    """ "By keeping left" and "to let him pass" go with the command, and not with its object."""
    nouns = [noun_phrases.referent(p).noun for p in _names(current) if not p.get("PRONOUN")]
    if not current.command or not nouns or not nouns[-1] or len(ahead) < 2:
        return False
    if ahead[0].kind == "infinitive":
        return not is_a(nouns[-1], "BROAD", "ABSTRACT", "SCENERY")
    return ahead[0].text in ("by", "before", "after", "without") and ahead[1].starts("ING")
