"""Noun phrases: where one ends, its head, and its singular."""

import re
from dataclasses import dataclass

from orvos_core.reasoners.select.language.things import KINDS, NOUNS, PEOPLE, SYNONYMS

COLOURS = (
    *("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "grey"),
    "white",
)
_ADJECTIVES = {
    *COLOURS,
    *("silver", "golden", "beige", "dark", "light", "bright", "pale", "and", "little"),
    *("tall", "long", "round", "old", "young", "empty", "full", "open", "closed"),
    *("wooden", "metal", "plastic", "leather"),
}
_KNOWN = {*NOUNS, *KINDS, *SYNONYMS}
_VAGUE = {"something", "somewhere", "one", "thing", "object", "item", "what", "where"}
_PLACES = "in|on|at|by|into|onto|inside|outside|over|through|across|along|past|around|up|down"
_BREAK = re.compile(
    rf"that|which|who|whose|is|are|with(?:out)?|of|for|from|to|too|you|we|people|an?|the|{_PLACES}"
)
_SETTING = re.compile(rf"\b(?:(?:{_PLACES}) \w|(?!wearing|holding|carrying)\w+ing\b)")
_WORN = re.compile(rf"\bin (?:an? |the )?(?:\w+ )?(?:{'|'.join([*COLOURS, *KINDS['clothing']])})\b")
_LOOKS = re.compile(rf"(?:(?:that|which) is |in )?(?:{'|'.join(COLOURS)})")
# What a thing is doing, or its colour, is seen and not known.
_ASKING = re.compile(
    rf"(?:that|which)(?! is (?:\w+ing|{'|'.join(COLOURS)})\b)"
    r"|(?:whose|with|you|we|people|to|for|used|known|kept|made)\b"
)
_PARTICIPLE = re.compile(r"\w{2,}(?<!str)(?<!spr)ing|\w{3,}(?<!e)ed|held|made|worn|used|known|kept")
_MEASURES = {"piece", "pair", "slice", "roll", "sheet", "bunch", "loaf"}
_IRREGULAR = {"people": "person", "children": "child", "mice": "mouse", "geese": "goose"}
_IRREGULAR |= {"men": "man", "women": "woman", "knives": "knife", "shelves": "shelf"}


@dataclass(frozen=True)
class Phrase:
    """A description as its noun phrase, without the article, and the words that follow."""

    words: tuple[str, ...]
    rest: tuple[str, ...]

    @classmethod
    def of(cls, description: str) -> "Phrase":
        words = re.sub(r"^an? ", "", description).replace(",", "").replace("gray", "grey").split()
        end = next((i for i in range(1, len(words)) if _ends_at(words, i)), len(words))
        return cls(tuple(words[:end]), tuple(words[end:]))

    @property
    def head(self) -> str:
        """The longest noun that it ends in: "hot dog", but "bowl" for "dog bowl"."""
        pair = " ".join(self.words[-2:])
        return pair if pair in _KNOWN else "".join(self.words[-1:])

    @property
    def noun(self) -> str:
        """The head, by its name in `things`."""
        return SYNONYMS.get(self.head, self.head)

    @property
    def name(self) -> str:
        """What kind of thing it is, whatever its looks: "a water bottle"."""
        if self.head in PEOPLE:
            return "a person"
        if self.is_vague:
            return indefinite(" ".join(self.words))
        kept = [word for word in self.words[:-1] if word not in _ADJECTIVES]
        return indefinite(" ".join([*kept, *self.words[-1:]]))

    @property
    def bare(self) -> str:
        """The head alone: "a bottle"."""
        return "a person" if self.head in PEOPLE else indefinite(self.head)

    @property
    def is_vague(self) -> bool:
        """Whether it names no kind of thing."""
        return not self.words or self.head in _VAGUE or (self.head == "machine" and bool(self.rest))

    @property
    def is_riddle(self) -> bool:
        """Whether it leaves the noun to be guessed, as "the animal that purrs" does."""
        if self.is_vague:
            return bool(self.rest) and not _LOOKS.fullmatch(" ".join(self.rest))
        is_broad = self.noun in KINDS and self.noun not in ("bird", "bag", "plant", "sign")
        return is_broad and bool(_ASKING.match(" ".join(self.rest)))

    @property
    def colours(self) -> list[str]:
        """Those that it names, apart from its head: none for "an orange"."""
        return [word for word in self.words[:-1] + self.rest if word in COLOURS]

    @property
    def has_setting(self) -> bool:
        """Whether it says where the thing is or what it does, and not only what it has."""
        return bool(_SETTING.search(_WORN.sub("", " ".join(self.rest))))

    def singular(self) -> "Phrase":
        return Phrase((*self.words[:-1], *map(_singular, self.words[-1:])), self.rest)

    def __str__(self) -> str:
        return indefinite(" ".join(self.words + self.rest))


def indefinite(phrase: str) -> str:
    if not phrase or re.match(r"some\w+|what\b|where\b", phrase):
        return phrase
    return f"an {phrase}" if phrase[0] in "aeiou" else f"a {phrase}"


def _ends_at(words: list[str], i: int) -> bool:
    word, before = words[i], words[i - 1]
    if before in ("something", "somewhere", "what", "where", "person", "man", "woman"):
        return True
    if _BREAK.fullmatch(word):
        return not (
            (word == "of" and before in _MEASURES) or (word == "people" and i == len(words) - 1)
        )
    after = words[i + 1 : i + 2]
    if not _PARTICIPLE.fullmatch(word) or {word, " ".join([word, *after])} & _KNOWN:
        return False
    if before in _ADJECTIVES and (after or before not in _KNOWN):
        return False
    return _singular(before) in _KNOWN | _VAGUE or not set(after) & _KNOWN


def _singular(word: str) -> str:
    if word in _KNOWN or word in _IRREGULAR:
        return _IRREGULAR.get(word, word)
    known = [form for form in (word[:-1], word[:-2]) if word.endswith("s") and form in _KNOWN]
    if known:
        return known[0]
    word = re.sub(r"(?<=\w\w)ies$", "y", word)
    return re.sub(r"(?<=ss|sh|ch)es$|(?<=x)es$|(?<=\w\w[^\W_isu])s$", "", word)
