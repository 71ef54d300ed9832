"""Text to words."""

import re
import unicodedata
from dataclasses import dataclass, field

from orvos_core.api.errors import UnsupportedQueryError
from orvos_core.query.language import lexicon, spelling

_TOKEN = re.compile(
    r"""(?<!\w)(?:"(?P<double>[^"]+)"|'(?!s\b)(?P<single>[^']+)'(?!\w))"""
    r"|\d+(?:[.:]\d+)+|[^\W_]+(?:['-][^\W_]+)*|'s\b|[^\w\s'\"`*]"
)
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_LOOSE_CLITIC = re.compile(r"(?<=\w) ?' (?=(?:s|t|re|m|ll|ve)\b)|(?<=\w) (?=n't\b)", re.IGNORECASE)
_LOOSE_ENDING = re.compile(r"(?<=\d) (?=(?:st|nd|rd|th)\b)")
_CLITICS = {"s": "'s", "re": "are", "m": "am", "ll": "will", "ve": "have", "d": "would"}
_NEGATED = {"ca": "can", "wo": "will", "ai": "is"} | {
    verb: verb for verb in ("is", "are", "was", "were", "do", "does", "did", "has", "have", "had")
}
_NEGATED |= {verb: verb for verb in ("could", "would", "should")}
_RESPELT = {
    "gray": "grey",
    "cannot": "can not",
    "thats": "that is",
    "whos": "who is",
    "theres": "there is",
    "im": "i am",
    "in-between": "between",
    "left-hand": "lefthand",
    "right-hand": "righthand",
    "lil": "little",
    "ppl": "people",
    "blk": "black",
}
_TAKES_IS = ("that", "it", "who", "he", "she", "there", "here", "what", "which", "where")
_SPLIT_AT_HYPHEN = (
    "SIDE",
    "NOT",
    "MOST",
    "AND",
    "ORDER",
    "ORDINAL",
    "EXTREME",
    "COLOUR",
    "DISTANCE",
    "WITHIN",
    "JUST",
    "ACCESSORY",
)


@dataclass
class Word:
    text: str
    """In lower case, with any slip mended."""
    typed: str
    tag: str = ""
    """Its part of speech here, or QUOTED. Empty for a function word."""
    lemma: str = ""
    classes: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The length and value of the longest entry of each class that starts at this word."""

    def has(self, *word_classes: str) -> bool:
        return not self.classes.keys().isdisjoint(word_classes)


def split(text: str) -> list[Word]:
    text = unicodedata.normalize("NFKC", text).translate(_QUOTES).replace("w/o", "without")
    text = _LOOSE_CLITIC.sub(lambda found: found[0].strip(), text).replace("w/", "with ")
    text = _LOOSE_ENDING.sub("", text)
    if len(text) > 2 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in text[1:-1]:
        text = text[1:-1]
    words = []
    for found in _TOKEN.finditer(text):
        if quoted := (found["double"] or found["single"] or "").strip():
            words.append(Word(quoted, quoted, "QUOTED"))
        elif found[0][0] not in "'\"" or found[0] == "'s":
            parts = _parts(found[0].lower())
            words += [Word(part, found[0] if len(parts) == 1 else part) for part in parts]
    _mend_its(words)
    _check_english([word.text for word in words if not word.tag])
    for before, word in zip([None, *words], words, strict=False):
        is_name = before and word.typed.istitle() and not text.istitle()
        if not word.tag and not is_name:
            word.text = spelling.corrected(word.text)
            word.text = "grey" if word.text == "gray" else word.text
    return words


def _mend_its(words: list[Word]) -> None:
    """ "Its" and "it's" are told apart by their neighbours, and "man s" is "man's"."""
    for at in reversed(range(len(words))):
        before, texts = words[at - 1].text if at else "", [w.text for w in words[at : at + 2]]
        if texts[0] == "its" and texts[1:] in (["a"], ["an"], ["the"], ["not"], ["on"], ["in"]):
            words[at : at + 1] = [Word("it", "it"), Word("is", "is")]
        elif texts in (["it", "is"], ["it", "s"]) and before in ("to", "with", "on", "in", "of"):
            words[at : at + 2] = [Word("its", "its")]
        elif words[at].typed == "s" and lexicon.is_alive(before):
            words[at] = Word("'s", "'s")


def _parts(token: str) -> list[str]:
    if token in _RESPELT:
        return _RESPELT[token].split()
    plain = token.replace("'", "")
    if plain.endswith("nt") and plain[:-2] in _NEGATED:
        return [_NEGATED[plain[:-2]], "not"]
    stem, _, clitic = token.rpartition("'")
    if stem and clitic in _CLITICS:
        return [*_parts(stem), "is" if clitic == "s" and stem in _TAKES_IS else _CLITICS[clitic]]
    pieces = token.split("-")
    if len(pieces) > 1 and any(lexicon.is_a(name, *_SPLIT_AT_HYPHEN) for name in pieces):
        return [part for piece in pieces for part in _parts(piece)]
    if token.startswith("non") and lexicon.is_a(token[3:], "COLOUR"):
        return ["non", token[3:]]
    return [token]


def _check_english(words: list[str]) -> None:
    letters = [letter for word in words for letter in word if letter.isalpha()]
    is_latin = all(unicodedata.name(letter, "").startswith("LATIN") for letter in letters)
    has_pictures = any(unicodedata.category(sign) == "So" for word in words for sign in word)
    if not is_latin or has_pictures or not spelling.is_english(words):
        raise UnsupportedQueryError("the query is not in English; write it in English, or as JSON")
