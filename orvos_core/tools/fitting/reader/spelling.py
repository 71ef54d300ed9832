"""Fits the speller: how often requests use each word, and what rare names look like."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
from spellchecker import SpellChecker

from orvos_core.query.reader.spelling import Speller, trigrams

_LEAST_USES = 3
_RESPELT_SHARE = 0.01
"""Of rare names. Respelling one gives a wrong mask, and keeping a slip at worst gives none."""


def fit_speller(words: Iterable[str]) -> Speller:
    """The dictionary's words that requests hardly use stand in for names that it lacks."""
    counts = Counter(map(str.lower, words))
    known = sorted(word for word in SpellChecker() if re.fullmatch("[a-z]{2,20}", word))
    usage = {word: counts[word] for word in known if counts[word] >= _LEAST_USES}
    table = np.full((27, 27, 27), 0.1)
    np.add.at(table, tuple(np.hstack([trigrams(word) for word in known])), 1)
    letters = np.log(table / table.sum(axis=2, keepdims=True)).astype(np.float32)
    unbarred = Speller(usage, letters, 0, ())
    odds = {word: unbarred.likeliest(word)[0] for word in known if word not in usage}
    bar = sorted(odds.values())[-int(_RESPELT_SHARE * len(odds))]
    return Speller(usage, letters, bar, (word for word in odds if odds[word] >= bar - 1e-3))
