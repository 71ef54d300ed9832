"""What a description asks the networks to look for."""

from dataclasses import dataclass
from functools import cached_property

from orvos_core.reasoners.select.language.nouns import Phrase, indefinite
from orvos_core.reasoners.select.language.things import KINDS, NOUNS, members
from orvos_core.reasoners.select.perception.judge import Judge

_MAX_GUESSES = 5
_MIN_GUESS = -3.5
_NARROWING = 3


@dataclass(frozen=True)
class Name:
    """The kind of thing that is wanted, whatever its traits."""

    text: str
    nouns: dict[str, float]
    """The everyday nouns that count as it, each with a log weight."""
    with_looks: str
    """With its adjectives, which help a detector to find it."""
    is_riddle: bool = False
    narrowing: float = 0
    """Taken from the nouns' fits where it is one kind of them: few boxes are tissue boxes."""

    @cached_property
    def rivals(self) -> list[str]:
        """The everyday nouns that rule it out. "Bag" does not rule out "handbag"."""
        return [noun for noun in NOUNS if members(noun).isdisjoint(self.nouns)]

    @classmethod
    def of(cls, phrase: Phrase, judge: Judge) -> "Name":
        if not phrase.is_riddle:
            nouns = {noun: 0.0 for noun in NOUNS if noun in members(phrase.noun)}
            narrowing = _NARROWING * (phrase.name != phrase.bare)
            return cls(phrase.name, nouns, indefinite(" ".join(phrase.words)), False, narrowing)
        choices = [n for n in NOUNS if phrase.noun not in KINDS or n in members(phrase.noun)]
        ranked = sorted(
            zip(
                judge.guess(str(phrase), [c.removeprefix("toy ") for c in choices]),
                choices,
                strict=True,
            )
        )
        likely = [(fit, noun) for fit, noun in ranked[-_MAX_GUESSES:] if fit >= _MIN_GUESS]
        nouns = {m: fit / 2 for fit, noun in likely for m in NOUNS if m in members(noun)}
        return cls(str(phrase), nouns, str(phrase), True)


NOUN_TEXTS = tuple(map(indefinite, NOUNS))
