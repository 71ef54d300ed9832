"""Typing slips, and text that is not English."""

from functools import cache, lru_cache
from itertools import groupby

from spellchecker import SpellChecker

from orvos_core.query.language import lexicon

_SHORTEST, _LONGEST = 3, 20
_VERY_COMMON = 2000
_COMMON = 5
"""Uses in usage.txt from which a slip is more likely than a rare name."""


@cache
def _dictionary() -> SpellChecker:
    return SpellChecker(distance=1)


@cache
def usage() -> dict[str, int]:
    """How often people use each word to point out an object."""
    lines = lexicon.read_resource("usage.txt").splitlines()
    counts = {w: int(n) for w, n in (line.split() for line in lines if not line.startswith("#"))}
    foreign = lexicon.members("FOREIGN")
    listed = {w for some in lexicon.entries().values() for e in some for w in e.words}
    return counts | {w: counts.get(w, 0) + 4 * _COMMON for w in listed if w not in foreign}


def in_dictionary(word: str) -> bool:
    return bool(lexicon.lemmas(word)) or word in _dictionary()


def is_known(word: str) -> bool:
    return word in usage() or not word.isalpha() or in_dictionary(word)


@lru_cache(maxsize=4096)
def corrected(word: str) -> str:
    """The word, or if it is unknown the commonest one that is a single slip away."""
    if is_known(word) or not _SHORTEST <= len(word) <= _LONGEST or not word.isascii():
        return word
    edits = _dictionary().edit_distance_1(word)
    counts = {w: _uses(w) for w in edits}
    near = [w for w in edits if counts[w] >= _COMMON]
    swapped = [w for w in near if sorted(w) == sorted(word)]
    if len(word) == _SHORTEST:
        # Most short names are one letter away from some word: "bmw" is not "bow".
        near = swapped or [w for w in near if len(w) > len(word) or counts[w] >= _VERY_COMMON]
    near = swapped or [w for w in near if w[0] == word[0] or len(word) != 4]
    undoubled = _by_single_letters().get(_single_letters(word), word)
    return max(
        near, key=lambda w: (w[0] == word[0] or len(w) == 3, counts[w], w), default=undoubled
    )


def _uses(word: str) -> int:
    """A word that ends in an s shares in the uses of its stem."""
    stem_uses = usage().get(word.removesuffix("s"), 0)
    return usage().get(word) or (stem_uses // 4 if stem_uses and word in _dictionary() else 0)


def _single_letters(word: str) -> str:
    return "".join(letter for letter, _ in groupby(word))


@cache
def _by_single_letters() -> dict[str, str]:
    """For "girrafe", which doubles the wrong letter and so is two slips away."""
    return {_single_letters(word): word for word in usage() if len(word) > 5}


def is_english(words: list[str]) -> bool:
    """A rare noun or a brand name passes, alone or among English words."""
    words = [word for word in words if word.isalpha()]
    marked = sum(word in lexicon.members("FOREIGN") for word in words)
    rest = [word for word in words if word not in lexicon.members("FOREIGN")]
    familiar = sum(len(word) > 1 and usage().get(word, 0) >= _COMMON for word in rest)
    if marked and len(words) > 1:
        return familiar >= marked and 3 * familiar > len(words)
    unknown = sum(not is_known(corrected(word)) for word in rest)
    return len(words) < 2 or familiar > unknown / 3 or 2 * unknown <= len(words)
