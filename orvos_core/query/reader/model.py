"""The fitted reader, and its file."""

import json
import math
import threading
from collections.abc import Callable, Collection, Hashable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import safe_open

from orvos_core.query.program import Program
from orvos_core.query.reader.building import REFUSED_KINDS, build
from orvos_core.query.reader.decoding import TagDecoder
from orvos_core.query.reader.gist import gist
from orvos_core.query.reader.network import Pieces, TagNetwork
from orvos_core.query.reader.spans import Kind, Sentence, Span, Tag, Tagged
from orvos_core.query.reader.spelling import Speller
from orvos_core.query.reader.tree import Tree
from orvos_core.types.errors import NoTargetError, OrvosError, UnsupportedQueryError

WEIGHTS_FILE = Path(__file__).with_name("reader.safetensors")
VERSION = "1"
LEAST_CONFIDENCE = 0.3
"""Under a half, as a reading that differs from its label often still means the same object."""
_MAX_RIVALS = 12
"""Worked out for one sentence. Any others are taken to change its reading."""
_MISFIT_ODDS = 0.01
"""Hardly any label has a `misfit`, which the network cannot know, as it tags each word apart."""
_LOADING = threading.Lock()


class Reading(NamedTuple):
    tagged: Tagged
    program: Program | None
    refusal: str
    """Why there is no program."""
    corrections: tuple[tuple[str, str], ...]
    doubtful: str
    """The words that are likeliest to mean something else."""
    evidence: tuple[float, ...]
    """What the confidence is fitted on."""
    confidence: float


class _Alternative(NamedTuple):
    odds: float
    tagged: Tagged
    words: range
    """Where it departs from the network's first choices."""


class Reader:
    def __init__(self, names: Collection[str], stored: Callable[[str], Any]) -> None:
        """Of its tensors. They are asked for in turn, so that a file is never held whole."""
        tensors = {
            name: stored(name) * stored(f"{name}.scale")
            if f"{name}.scale" in names
            else stored(name)
            for name in names
        }
        lists = json.loads(tensors["lists"].tobytes())
        self.tags = [Tag.of(tag) for tag in lists["tags"]]
        self.pieces, self.network = Pieces(lists["pieces"]), TagNetwork(tensors)
        bar = float(tensors["slip_bar"][0])
        self.speller = Speller(lists["usage"], tensors["letters"], bar, lists["rare"])
        self.empty = set(lists["empty"])
        """The words that labels leave out of every span. Any other is kept, as context at least."""
        self.calibration = tensors["calibration"]

    @classmethod
    def load(cls, path: Path) -> "Reader":
        with safe_open(path, "numpy") as file:
            if (version := file.metadata()["version"]) != VERSION:
                raise OrvosError(f"{path} is of version {version}, not {VERSION}")
            return cls(file.keys(), file.get_tensor)

    def program(self, text: str) -> Program | UnsupportedQueryError:
        """Or why the text is refused."""
        if not any(map(str.isalnum, text)):
            return NoTargetError(REFUSED_KINDS[Kind.NO_OBJECT])
        reading = self.read(text)
        if not reading.program:
            is_void = reading.tagged.kind in REFUSED_KINDS.keys() - {Kind.FOREIGN}
            return (NoTargetError if is_void else UnsupportedQueryError)(reading.refusal)
        sure = {"confidence": round(reading.confidence, 3), "corrections": reading.corrections}
        program = reading.program.model_copy(update=sure)
        if reading.confidence >= LEAST_CONFIDENCE:
            return program
        return UnsupportedQueryError(
            f'unsure what "{reading.doubtful}" means here, so reword it; the likeliest reading, '
            f"at {reading.confidence:.0%}, is {program}"
        )

    def read(self, text: str) -> Reading:
        """The text must have a word."""
        typed = Sentence(text)
        slips = self.speller.slips_in(typed.words, self.pieces.ids)
        sentence = typed.respelt(slips)
        scores = self.network.scores(*self.pieces.of(sentence.words))
        best, *others = _alternatives(TagDecoder(sentence, scores, self.tags))
        for span in best.tagged.spans:
            if span.tag.name == "text":  # What is written on a thing need not be a word.
                slips = {at: word for at, word in slips.items() if not span.start <= at < span.stop}
        tagged = best.tagged._replace(sentence=typed.respelt(slips))
        strays = [
            Span(at, at + 1, Tag("ctx"))
            for at in tagged.unmarked()
            if (word := tagged.sentence.words[at].lower()).isalnum() and word not in self.empty
        ]
        tagged = tagged._replace(spans=tuple(sorted([*tagged.spans, *strays])))
        share = best.odds / sum(one.odds for one in (best, *others))
        least = float(np.exp(scores.tags.max(axis=1).min()))
        evidence = 1, _log_odds(share), _log_odds(least), math.log(len(typed.words)), bool(strays)
        confidence = 1 / (1 + math.exp(-self.calibration @ evidence))
        doubtful = next((one.words for one in (best, *others) if one.words), None)
        if unplaced := misfit(tagged):
            confidence, doubtful = 0, range(unplaced.start, unplaced.stop)
        return Reading(
            tagged,
            *outcome(tagged),
            tuple(dict.fromkeys((typed.words[at], word) for at, word in slips.items())),
            typed.copy(*_whole_spans(doubtful or range(len(typed.words)), tagged)),
            evidence,
            confidence,
        )


def outcome(tagged: Tagged) -> tuple[Program | None, str]:
    """Its program, or why it has none."""
    try:
        return build(tagged), ""
    except UnsupportedQueryError as error:
        return None, str(error)


def gist_of(tagged: Tagged) -> Hashable:
    """A word that denies a link to anything at all, as "empty" does, means the same as a look.

    Which link it denies follows from the thing, so a doubt about that is none about the sentence.
    """
    heads = {span.head for span in tagged.spans}
    spans = (
        one._replace(tag=Tag("look"))
        if one.tag.is_link and one.tag.negated and one.start not in heads
        else one
        for one in tagged.spans
    )
    return gist(outcome(tagged._replace(spans=tuple(spans)))[0])


def misfit(tagged: Tagged) -> Span | None:
    return None if tagged.kind in REFUSED_KINDS else Tree(tagged).misfit()


def _alternatives(decoder: TagDecoder) -> list[_Alternative]:
    """One for each gist that a change of one choice gives, the likeliest first."""
    rivals = decoder.rivals()
    tried = [_Alternative(1, decoder.best, range(0))]
    tried += [_Alternative(r.odds, decoder.with_choice(r), r.words) for r in rivals[:_MAX_RIVALS]]
    tried = [
        one._replace(odds=one.odds * _MISFIT_ODDS) if misfit(one.tagged) else one for one in tried
    ]
    found: dict[Hashable, _Alternative] = {}
    for one in sorted(tried, key=lambda one: -one.odds):
        found.setdefault(gist_of(one.tagged) if rivals else None, one)
    untried = (_Alternative(r.odds, decoder.best, r.words) for r in rivals[_MAX_RIVALS:])
    return [*found.values(), *untried]


def _whole_spans(words: range, tagged: Tagged) -> tuple[int, int]:
    met = [span for span in tagged.spans if span.start < words.stop and words.start < span.stop]
    return min([words.start, *(s.start for s in met)]), max([words.stop, *(s.stop for s in met)])


def _log_odds(chance: float) -> float:
    return math.log((chance + 0.005) / (1.005 - chance))


def shipped() -> Reader:
    with _LOADING:
        return _shipped()


@cache
def _shipped() -> Reader:
    return Reader.load(WEIGHTS_FILE)
