"""The texts and everyday nouns that stand for a `Describe` in the networks."""

from dataclasses import dataclass

import numpy as np

from orvos_core.perception.colours import COLOURS, SHADES
from orvos_core.perception.detections import NOTHING
from orvos_core.perception.models import PerceptionModels
from orvos_core.perception.vocabulary import (
    NOUN_TEXTS,
    NOUNS,
    PEOPLE,
    SEXES,
    STATES,
    head_of,
    indefinite,
    meanings,
    members,
)
from orvos_core.query.gate import states_of
from orvos_core.query.program import Describe
from orvos_core.types.geometry import Floats

_MAX_GUESSES = 5
_MIN_GUESS = -3.5
_NARROWING = 3.0
_AKIN_SHARPNESS = 40
_NOUNS = np.array(NOUNS)


@dataclass(frozen=True, eq=False)
class Wording:
    kind: str
    """Whatever its traits: "a water bottle"; "a person" for a woman."""
    with_looks: str
    """With its adjectives, which help a detector to find it."""
    whole: str
    nouns: Floats
    """The log weight with which each everyday noun counts as the kind."""
    narrowing: float
    """Taken from those where the kind is one sort of them: few boxes are tissue boxes."""
    rivals: Floats
    """The log weight with which each rules it out. "Bag" does not rule out "handbag"."""
    akin: Floats
    """How near each is in meaning, up to 1, where the kind is none of them."""
    sex: int | None
    own_colours: list[int]
    worn_colours: list[int]
    """Of its details: "in a red jacket"."""
    mentioned: list[Floats]
    """For each everyday thing that its details name, the nouns' log weights."""
    states: list[tuple[str, str, float]]
    """The texts of each state and of its opposite, and the lead that the opposite may have."""

    @classmethod
    def of(cls, wanted: Describe, models: PerceptionModels) -> "Wording":
        noun = wanted.noun or "object"
        head, after = head_of(noun), filter(None, [wanted.purpose, *wanted.details])
        with_looks = indefinite(" ".join([*wanted.looks, noun]))
        kind = "a person" if head in PEOPLE else indefinite(noun)
        nouns = _weights(meanings(head))
        if wanted.purpose:
            kind = with_looks = f"{kind if wanted.noun else 'something'} {wanted.purpose}"
            nouns = _guesses(kind, meanings(head), models)
        own = set(_NOUNS[nouns > NOTHING])
        akin = np.zeros(len(NOUNS), np.float32)
        if wanted.noun and not own:
            texts = models.encoder.read(*NOUN_TEXTS)
            cosines = texts @ models.encoder.read(kind)[0]
            akin = np.exp(_AKIN_SHARPNESS * (cosines - cosines.max()))
        details = [word for detail in wanted.details for word in detail.split()]
        looks = [word for look in wanted.looks for word in look.replace("-", " ").split()]
        is_person = head in PEOPLE or head == "person"
        return cls(
            kind,
            with_looks,
            " ".join([indefinite(" ".join([*wanted.looks, noun])), *after]),
            nouns,
            _NARROWING * (noun != head and not is_person and not wanted.purpose),
            _weights(
                [
                    n
                    for n, k in zip(NOUNS, akin, strict=True)
                    if k < 0.5 and members(n).isdisjoint(own)
                ]
            ),
            akin,
            SEXES.get(head),
            _colours([] if is_person else looks),
            _colours(details + looks * is_person),
            [
                _weights(named)
                for word in details
                if (named := _named_by(word)) and word not in SHADES
            ],
            [
                (indefinite(f"{state} {noun}"), indefinite(f"{opposite} {noun}"), allowance)
                for state, opposite, allowance in (STATES[word] for word in states_of(wanted))
            ],
        )


def _weights(nouns: list[str]) -> Floats:
    return np.where(np.isin(_NOUNS, nouns), 0, NOTHING).astype(np.float32)


def _named_by(word: str) -> list[str]:
    """A detail's "helmet" is "helmet", and its "phone" is "cell phone"."""
    return meanings(word) or meanings(word.removesuffix("s"))


def _colours(words: list[str]) -> list[int]:
    return sorted({COLOURS.index(SHADES[word]) for word in words if word in SHADES})


def _guesses(riddle: str, among: list[str], models: PerceptionModels) -> Floats:
    """The language model's likeliest answers."""
    if len(among) == 1:
        return _weights(among)
    choices, weights = among or NOUNS, _weights([])
    fits = models.verifier.guess(riddle, [choice.removeprefix("toy ") for choice in choices])
    for fit, noun in sorted(zip(fits, choices, strict=True))[-_MAX_GUESSES:]:
        if fit >= _MIN_GUESS:
            weights[np.isin(_NOUNS, meanings(noun))] = fit / 2
    return weights
