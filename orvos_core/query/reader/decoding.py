"""From the network's scores to the likeliest tagged sentence, and to its near rivals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from orvos_core.query.reader.network import Floats, Scores
from orvos_core.query.reader.spans import TARGET, Kind, Sentence, Span, Tag, Tagged

_WORTH_TRYING = 0.01
"""The least odds of a choice whose reading is worked out."""
_REPEATABLE = ("look", "detail", "has", "wear", "ctx")
"""The labels have two spans of one tag side by side only for these."""


class Alternative(NamedTuple):
    """Another choice for some words, or with none for the sentence's kind."""

    odds: float
    """Against the likeliest choice."""
    words: range
    tag: int | None = None
    head: int | None = None
    kind: Kind | None = None


class TagDecoder:
    def __init__(self, sentence: Sentence, scores: Scores, tags: Sequence[Tag]) -> None:
        self._sentence, self._scores, self._tags = sentence, scores, tags
        self._kind = list(Kind)[scores.kinds.argmax()]
        self._path = self._best_path(scores.tags)
        self.best = self._tagged(self._path)

    def rivals(self) -> list[Alternative]:
        """The likeliest first."""
        return sorted(self._rivals(), key=lambda rival: -rival.odds)

    def with_choice(self, rival: Alternative) -> Tagged:
        """The likeliest that agrees with it."""
        if rival.kind:
            return self.best._replace(kind=rival.kind)
        if rival.tag is None:
            return self._tagged(self._path, rival)
        tags = self._scores.tags.copy()
        tags[rival.words.start, np.arange(tags.shape[1]) != rival.tag] = -np.inf
        return self._tagged(self._best_path(tags))

    def _rivals(self) -> Iterator[Alternative]:
        kinds, tags = self._scores.kinds, self._scores.tags
        for kind, odds in zip(Kind, np.exp(kinds - kinds.max()).tolist(), strict=True):
            if kind is not self._kind and odds > _WORTH_TRYING:
                yield Alternative(odds, range(0), kind=kind)
        for start, stop, chosen in self._path:
            each = np.exp((tags[start:stop] - tags[start:stop, chosen, None]).clip(max=0))
            each[:, chosen] = 0
            for tag in np.flatnonzero(each.max(axis=0) > _WORTH_TRYING).tolist():
                word = start + int(each[:, tag].argmax())
                yield Alternative(float(each[:, tag].max()), range(word, word + 1), tag=tag)
        for span in self.best.spans:
            chances = self._heads(span, self.best.spans)
            for head, chance in chances.items():
                if (
                    head != span.head
                    and (odds := min(chance / chances[span.head], 1)) > _WORTH_TRYING
                ):
                    yield Alternative(odds, range(span.start, span.stop), head=head)

    def _best_path(self, tags: Floats) -> list[tuple[int, int, int]]:
        """The start, stop and tag of each span, by Viterbi. Words in no span have tag 0."""
        best, starts, ends = tags[0], np.zeros(tags.shape[1], int), []
        for word, (goes_on, begins) in enumerate(self._scores.begins[1:].tolist(), 1):
            ends.append((int(starts[tag := int(best.argmax())]), word, tag))
            kept, anew = best + goes_on, best[tag] + begins
            kept[0] = -np.inf
            if tag and self._tags[tag].name not in _REPEATABLE:
                kept[tag] = max(kept[tag], anew)
            starts, best = np.where(kept >= anew, starts, word), np.maximum(kept, anew) + tags[word]
        path = [(int(starts[tag := int(best.argmax())]), len(tags), tag)]
        while path[-1][0]:
            path.append(ends[path[-1][0] - 1])
        return path[::-1]

    def _heads(self, span: Span, spans: Sequence[Span]) -> dict[int, float]:
        """The chance of each object that it could tell of."""
        chances = np.exp(self._scores.heads[span.start : span.stop]).mean(axis=0) + 1e-9
        links = [one for one in spans if one.tag.is_link and one.start != span.start]
        found = {link.start: chances[link.start : link.stop].sum() for link in links}
        found[TARGET] = chances[-1]
        total = sum(found.values())
        return {head: float(chance / total) for head, chance in found.items()}

    def _tagged(
        self, path: Sequence[tuple[int, int, int]], rival: Alternative | None = None
    ) -> Tagged:
        """The surest attachments are made first, and none may close a circle."""
        spans = [Span(start, stop, self._tags[tag]) for start, stop, tag in path if tag]
        choices = [
            (chance + bool(rival and (s.start, head) == (rival.words.start, rival.head)), s, head)
            for s in spans
            for head, chance in self._heads(s, spans).items()
        ]
        heads: dict[int, int] = {}
        for _, span, head in sorted(choices, key=lambda choice: -choice[0]):
            above = head
            while above in heads:
                above = heads[above]
            if above != span.start:
                heads.setdefault(span.start, head)
        attached = tuple(span._replace(head=heads[span.start]) for span in spans)
        return Tagged(self._sentence, self._kind, attached)
