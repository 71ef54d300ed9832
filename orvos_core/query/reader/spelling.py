"""Tells a typing slip from a rare name, by which of the two more likely gave those letters."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from orvos_core.query.reader.network import Floats

_PLAIN_WORD = re.compile("[a-z]{3,20}")
_DOUBLED = re.compile(r"(.)\1")
_KEYS = {
    key: (row, column + row / 2)
    for row, keys in enumerate(["qwertyuiop", "asdfghjkl", "zxcvbnm"])
    for column, key in enumerate(keys)
}
_BESIDE = {a: [b for b in _KEYS if 0 < math.dist(_KEYS[a], _KEYS[b]) < 1.2] for a in _KEYS}
_VOWELS = "aeiou"
_ANY_EDIT = 5e-4
"""The chance of one letter that is wrong or extra, and that none of `slips` explains."""


def slips(word: str) -> dict[str, float]:
    """Each way to mistype a word, with its chance. The kinds of slip count alike."""
    cuts = [(word[:at], word[at], word[at + 1 :]) for at in range(len(word))]
    single = _DOUBLED.sub(r"\1", word)
    kinds = [
        [a + c[0] + b + c[1:] for a, b, c in cuts if c],
        [a + c for a, _, c in cuts if a],
        [a + b + b + c for a, b, c in cuts],
        [a + key + c for a, b, c in cuts for key in _BESIDE[b]],
        [a + pair + c for a, b, c in cuts for key in _BESIDE[b] for pair in (key + b, b + key)],
        [a + vowel + c for a, b, c in cuts if a and b in _VOWELS for vowel in _VOWELS],
        [single[: at + 1] + single[at:] for at in range(len(single)) if single != word],
    ]
    chances: dict[str, float] = defaultdict(float)
    for typed in kinds:
        for one in typed:
            chances[one] += 1 / len(typed) / len(kinds)
    chances.pop(word, None)
    return chances


def trigrams(word: str) -> tuple[NDArray[np.int64], ...]:
    """Indices into a table of letters, in which 0 is what lies around the word."""
    letters = np.array([0, 0, *(ascii_lowercase.index(letter) + 1 for letter in word), 0])
    return letters[:-2], letters[1:-1], letters[2:]


class Speller:
    def __init__(
        self, usage: Mapping[str, int], letters: Floats, bar: float, rare: Iterable[str]
    ) -> None:
        """`usage` counts the words of requests, and `letters` has each trigram's log chance.

        A word is corrected if its log odds of being a slip are above `bar`, unless it is one of
        the `rare` words of the dictionary that would pass for slips.
        """
        self.usage, self.letters, self.bar, self.rare = usage, letters, bar, set(rare)
        self._corrected = lru_cache(4096)(self._correct)

    def slips_in(self, words: Sequence[str], known: Container[str]) -> dict[int, str]:
        """The word that was meant, by the place of each slip."""
        unknown = {at: word for at, word in enumerate(map(str.lower, words)) if word not in known}
        return {at: new for at, word in unknown.items() if (new := self._corrected(word)) != word}

    def likeliest(self, word: str) -> tuple[float, str]:
        """The word that it may be a slip for, after the log odds that it is, less a constant."""
        as_a_name = float(self.letters[trigrams(word)].sum())
        found = [
            (math.log(self.usage[meant] * chance) - as_a_name, meant)
            for meant in self._near(word)
            if (chance := slips(meant).get(word) or _ANY_EDIT * _is_one_edit(word, meant))
        ]
        return max(found, default=(-math.inf, word))

    @cached_property
    def _by_shortened(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for word in self.usage:
            for form in _shortened(word):
                found[form].append(word)
        return found

    def _near(self, word: str) -> set[str]:
        return {meant for form in _shortened(word) for meant in self._by_shortened.get(form, ())}

    def _correct(self, word: str) -> str:
        if not _PLAIN_WORD.fullmatch(word) or word in self.usage or word in self.rare:
            return word
        odds, meant = self.likeliest(word)
        return meant if odds > self.bar else word


def _is_one_edit(typed: str, meant: str) -> bool:
    """After the first letter, which a typist seldom misses."""
    cuts = ((typed[:at], typed[at + 1 :]) for at in range(1, len(typed)))
    return any(meant in (a + c, a + meant[len(a) : len(a) + 1] + c) for a, c in cuts)


def _shortened(word: str) -> set[str]:
    """A word and each of its slips have one of these in common."""
    return {_DOUBLED.sub(r"\1", word), *(word[:at] + word[at + 1 :] for at in range(len(word) + 1))}
