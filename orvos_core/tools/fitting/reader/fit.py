"""From the labelled sentences to the reader's file."""

import json
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save

from orvos_core.files import write_whole
from orvos_core.query.reader.model import VERSION, Reader
from orvos_core.query.reader.spans import Kind, Tagged
from orvos_core.query.reader.spelling import Speller
from orvos_core.tools.fitting.reader import corpus, scoring
from orvos_core.tools.fitting.reader.generating import Generator
from orvos_core.tools.fitting.reader.spelling import fit_speller
from orvos_core.tools.fitting.reader.training import NO_TAG, Tagger, train

_SEED = 0
_GENERATED_SHARE, _AGREED_SHARE = 0.22, 0.12
_REPEATS = {"documented": 3}
_SAMPLED_FOR_TAGS = 40_000
_OVERSIGHTS = 3
_REPORTS = 20


class Lessons:
    """An endless mix of generated sentences and variants of the labelled ones."""

    def __init__(self, data: Path) -> None:
        self._scored = corpus.scored_sentences(data)
        sources = corpus.read_split("train", data)
        sources = {name: list(filter(self._is_free, some)) for name, some in sources.items()}
        self._agreed = sources.pop("agreed", [])
        self._labelled = [t for name, some in sources.items() for t in some * _REPEATS.get(name, 1)]
        self._generator = Generator(corpus.FOLDER / "phrases.txt", self._labelled, _SEED)
        drawn = [self._generator.sentence() for _ in range(_SAMPLED_FOR_TAGS)]
        every = [*self._labelled, *self._agreed, *drawn]
        varied = [*every, *map(self._generator.variant, self._labelled)]
        self.tags = [NO_TAG, *sorted({span.tag for one in varied for span in one.spans})]
        english = (one for one in every if one.kind not in (Kind.FOREIGN, Kind.NONSENSE))
        self.words = [word for one in english for word in one.sentence.words]
        self.empty_words = _empty_words([one for one in every if one.spans])
        sources = corpus.read_split("calibration", data)
        self.for_calibration = [one for some in sources.values() for one in some]

    def _is_free(self, tagged: Tagged) -> bool:
        return corpus.plain(tagged.sentence.text) not in self._scored

    def __iter__(self) -> Iterator[Tagged]:
        chance, tags = random.Random(_SEED), set(self.tags)
        labelled, agreed = (_in_turn(some, chance) for some in (self._labelled, self._agreed))
        while True:
            if (draw := chance.random()) < _GENERATED_SHARE:
                tagged = self._generator.sentence()
            else:
                is_agreed = self._agreed and draw < _GENERATED_SHARE + _AGREED_SHARE
                tagged = self._generator.variant(next(agreed if is_agreed else labelled))
            is_known = tags.issuperset(span.tag for span in tagged.spans)
            if tagged.sentence.words and is_known and self._is_free(tagged):
                yield tagged


def _empty_words(labels: Sequence[Tagged]) -> list[str]:
    """Those that are left unmarked more often than a labeller's oversights would explain."""
    uses = Counter(word.lower() for one in labels for word in one.sentence.words)
    left = Counter(one.sentence.words[at].lower() for one in labels for at in one.unmarked())
    return sorted(word for word in left if left[word] >= min(uses[word] / 5, _OVERSIGHTS))


def _in_turn(some: Sequence[Tagged], chance: random.Random) -> Iterator[Tagged]:
    while True:
        yield from chance.sample(some, len(some))


def fit(data: Path, out: Path, base: str, layers: int, sentences: int) -> None:
    torch.manual_seed(_SEED)
    lessons = Lessons(data)
    speller, tagger = fit_speller(lessons.words), Tagger(base, layers, lessons.tags)

    def as_it_is_read(tagged: Tagged) -> Tagged:
        slips = speller.slips_in(tagged.sentence.words, tagger.pieces.ids)
        return tagged._replace(sentence=tagged.sentence.respelt(slips))

    losses, reports = [], 0
    for seen, loss in train(tagger, map(as_it_is_read, lessons), sentences):
        losses.append(loss)
        if seen * _REPORTS // sentences > reports:
            print(f"{seen} of {sentences} sentences, loss {np.mean(losses):.3f}", flush=True)
            losses, reports = [], reports + 1
    write(tagger.tensors(), tagger.vocabulary, lessons, speller, out)


def write(
    network: Mapping[str, Any], pieces: list[str], lessons: Lessons, speller: Speller, out: Path
) -> None:
    """With its lists of words, and its confidence calibrated."""
    lists = {
        "tags": [*map(str, lessons.tags)],
        "pieces": pieces,
        "usage": speller.usage,
        "rare": sorted(speller.rare),
        "empty": lessons.empty_words,
    }
    tensors: dict[str, Any] = {name: np.ascontiguousarray(one) for name, one in network.items()}
    tensors |= {
        "lists": np.frombuffer(json.dumps(lists, separators=(",", ":")).encode(), np.uint8),
        "letters": speller.letters,
        "slip_bar": np.array([speller.bar], np.float32),
        "calibration": np.zeros(5, np.float32),
    }
    results = scoring.judged(Reader(tensors, tensors.get), lessons.for_calibration)
    tensors["calibration"] = scoring.calibration(results)
    write_whole(out, save(tensors, {"version": VERSION}))
