"""A sentence as tagged spans of words. data/reader/README.md says what each tag means.

An object is the target, or the link that introduces it. Every span tells of one object.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, lru_cache
from typing import NamedTuple

WORD = re.compile(r"[^\W_]+|[^\s_]")
TARGET = -1


class Kind(str, Enum):
    """What is said of a sentence as a whole."""

    PLAIN = "plain"
    PERSON = "person"
    """It tells of a person, though no word names one: "wearing a hat"."""
    LAST_SEEN = "last_seen"
    PROHIBITION = "prohibition"
    NO_OBJECT = "no_object"
    FOREIGN = "foreign"
    NONSENSE = "nonsense"


class Tag(NamedTuple):
    """Written as `!~name.modifier>`, of which only the name is needed."""

    name: str
    negated: bool = False
    soft: bool = False
    modifiers: tuple[str, ...] = ()
    is_link: bool = False

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(text: str) -> "Tag":
        name, *modifiers = text.strip("!~>").split(".")
        return Tag(name, "!" in text, "~" in text, tuple(sorted(modifiers)), ">" in text)

    def __str__(self) -> str:
        name = ".".join([self.name, *self.modifiers])
        return "!" * self.negated + "~" * self.soft + name + ">" * self.is_link


class Span(NamedTuple):
    start: int
    stop: int
    tag: Tag
    head: int = TARGET
    """The first word of the link whose object it tells of."""


@dataclass(frozen=True)
class Sentence:
    text: str

    @cached_property
    def bounds(self) -> list[tuple[int, int]]:
        return [match.span() for match in WORD.finditer(self.text)]

    @cached_property
    def words(self) -> list[str]:
        return [self.text[start:stop] for start, stop in self.bounds]

    def copy(self, start: int, stop: int) -> str:
        """These words as they were written."""
        return self.text[self.bounds[start][0] : self.bounds[stop - 1][1]].replace("_", " ")

    def respelt(self, words: Mapping[int, str]) -> "Sentence":
        """With these words in place of those at their places."""
        text = self.text
        for at in sorted(words, reverse=True):
            text = text[: self.bounds[at][0]] + words[at] + text[self.bounds[at][1] :]
        return Sentence(text) if words else self


class Tagged(NamedTuple):
    sentence: Sentence
    kind: Kind
    spans: tuple[Span, ...]

    def unmarked(self) -> list[int]:
        """The places of the words that are in no span."""
        marked = {at for span in self.spans for at in range(span.start, span.stop)}
        return [at for at in range(len(self.sentence.words)) if at not in marked]
