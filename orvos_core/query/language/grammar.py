"""Groups tagged words into phrases, by the rules in english.peg."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from parsimonious.grammar import Grammar
from parsimonious.nodes import Node

from orvos_core.query.language import lexicon
from orvos_core.query.language.tokens import Word


@dataclass(frozen=True)
class Phrase:
    kind: str
    """The name of a rule, or of a word class."""
    words: tuple[Word, ...]
    parts: tuple["Phrase", ...] = ()

    @property
    def text(self) -> str:
        return spell(self.words)

    @property
    def value(self) -> str:
        """What words.txt gives for a phrase that is one entry of a class."""
        return self.words[0].classes[self.kind][1]

    def all(self, *kinds: str) -> list["Phrase"]:
        return [part for part in self.parts if part.kind in kinds]

    def get(self, *kinds: str) -> "Phrase | None":
        return next(iter(self.all(*kinds)), None)

    def value_of(self, kind: str) -> str:
        part = self.get(kind)
        return part.value if part else ""

    def starts(self, *word_classes: str) -> bool:
        return self.words[0].has(*word_classes)


def spell(words: Sequence[Word]) -> str:
    return " ".join(word.text for word in words).replace(" 's", "'s").replace(" ,", ",")


def text_of(phrases: Sequence[Phrase]) -> str:
    return spell([word for phrase in phrases for word in phrase.words]).strip(" ,.;:!?-")


def _terminal(word_class: str) -> Callable[[Sequence[Word], int], int | None]:
    def match(words: Sequence[Word], at: int) -> int | None:
        if at == len(words):
            return None
        if word_class == "ANY":
            return at + 1
        found = words[at].classes.get(word_class)
        return at + found[0] if found else None

    return match


@cache
def _grammar() -> Grammar:
    rules = re.sub("#.*", "", lexicon.read_resource("english.peg"))
    word_classes = set(re.findall(r"\b[A-Z][A-Z_]+\b", rules))
    # A rule that is one name would be an alias of it, and lose its own.
    rules = re.sub(r"(?m)^(\w+ *= *\w+)$(?!\n +\S)", r"\1{1}", rules)
    return Grammar(rules, **{name: _terminal(name) for name in word_classes})


def phrases(words: Sequence[Word]) -> list[Phrase]:
    tree = _grammar()["text"].parse(words)
    return [phrase for child in tree.children for phrase in _named(child, words)]


def _named(node: Node, words: Sequence[Word]) -> Iterator[Phrase]:
    if node.start == node.end:
        return
    parts = (phrase for child in node.children for phrase in _named(child, words))
    if node.expr_name and not node.expr_name.startswith("_"):
        yield Phrase(node.expr_name, tuple(words[node.start : node.end]), tuple(parts))
    else:
        yield from parts
