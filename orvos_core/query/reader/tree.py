"""The objects of a tagged sentence: what is said of each, and what it is called."""

import re
from collections import defaultdict
from collections.abc import Iterator

from orvos_core.query.inflection import singular
from orvos_core.query.program import Motion, Order, Quantity, Relation
from orvos_core.query.reader.spans import TARGET, Span, Tagged

NOUNS = ("n", "ns", "n1", "area")
NAMES = (*NOUNS, "any", "anys", "who", "whos")
TRAITS = ("look", "detail", "going", "resting", "has", "wear")
KNOWLEDGE = ("purpose", "fact", "need")
ITEMS = ("and", "or", "else")
ORDERS, MOTIONS, RELATIONS, QUANTITIES = (
    {one.value for one in values} for values in (Order, Motion, Relation, Quantity)
)
_MAY_BE_EMPTY = ("to", "containing", "supporting")


class Tree:
    def __init__(self, tagged: Tagged) -> None:
        self.sentence, self.kind, self.spans = tagged
        self.at = {span.start: span for span in self.spans}
        self.said: dict[int, list[Span]] = defaultdict(list)
        for span in self.spans:
            self.said[span.head].append(span)

    def text(self, span: Span) -> str:
        return re.sub(r"\bgray", "grey", self.sentence.copy(span.start, span.stop).lower())

    def end(self, span: Span) -> int:
        return max([span.stop, *map(self.end, self.said[span.start])])

    def phrase(self, span: Span) -> str:
        """Its words, and a link's up to the end of its object."""
        return self.sentence.copy(span.start, self.end(span)).lower()

    def words_of(self, object_: int) -> Iterator[str]:
        for span in self.said[object_]:
            yield from (self.text(span), *self.words_of(span.start))

    def own(self, object_: int, *names: str) -> list[Span]:
        return [s for s in self.said[object_] if s.tag.name in names and not s.tag.negated]

    def items(self, object_: int) -> Iterator[int]:
        yield object_
        for link in self.own(object_, *ITEMS):
            yield from self.items(link.start)

    def name(self, object_: int) -> Span | None:
        """ "The red one" has that of the next item in its list, or of what it is said of."""
        if named := self.own(object_, *NAMES):
            return min(named, key=lambda span: span.tag.name not in NOUNS)
        if self.own(object_, *KNOWLEDGE, "wear", "free"):
            return None
        for item in list(self.items(object_))[1:]:
            if named := self.own(item, *NAMES):
                return named[0]
        is_alike = object_ != TARGET and self.said[object_]
        return self.name(self.at[object_].head) if is_alike else None

    def noun(self, span: Span | None) -> str | None:
        if span is None or span.tag.name in ("any", "anys"):
            return None
        if span.tag.name in ("who", "whos"):
            return "person"
        return singular(self.text(span)) if span.tag.name in ("ns", "n1") else self.text(span)

    def object_of(self, link: Span) -> int | None:
        """Its own, or that of the link just after it: "behind and to the left of the jar"."""
        if self.said[link.start]:
            return link.start
        after = next((span for span in self.spans if span.start > link.start), None)
        is_shared = after and after.head == link.head and link.tag.name not in _MAY_BE_EMPTY
        return self.object_of(after) if after and is_shared and after.tag.is_link else None

    def misfit(self) -> Span | None:
        """A span that its program would leave out, or a link that leads to nothing."""
        return next(filter(self._is_misfit, self.spans), None)

    def _is_misfit(self, span: Span) -> bool:
        name, words = span.tag.name, self.sentence.words
        if span.tag.is_link and name not in _MAY_BE_EMPTY and self.object_of(span) is None:
            return True
        if span in (named := self.own(span.head, *NOUNS)):  # "Cup" may follow "cups".
            return words[span.stop - 1][:3].lower() != words[named[0].stop - 1][:3].lower()
        if name == "of":
            return not self.own(span.head, *NAMES, "spot", "free")
        link = self.at.get(span.head)
        return name == "gap" and not (link and link.tag.name in (*RELATIONS, "from"))
