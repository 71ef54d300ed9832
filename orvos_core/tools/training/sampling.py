"""Draws training clips: with a target, with none, and with a referent that changes."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from orvos_core.tools.training import shifts
from orvos_core.tools.training.corpus import Reel
from orvos_core.tools.training.recipe import SamplingConfig
from orvos_core.types.geometry import Mask

_TRIES = 20
_FILLERS = frozenset(re.findall(r"\w+", "a an and at by in is it its of on one that the to with"))
_PEOPLE = r"\b(?:people|(?:wo)?m[ae]n|boys?|girls?|kids?|child|children|guys?|lady|who\w*)\b"


class Shot(NamedTuple):
    """One frame with one query's label."""

    reel: Reel
    frame: str
    expression: str | None
    """None for a query borrowed from another video, which names nothing here."""
    stride: int = 1

    def truth(self) -> Mask | None:
        if self.expression is None:
            return np.zeros((1, 1), bool)
        return self.reel.dataset.truth(self.reel.name, self.expression, self.frame)


class Clip(NamedTuple):
    query: str
    shots: list[Shot]
    run_in: Sequence[Shot] = ()
    """Earlier frames, which only fill the history."""
    shift: shifts.Shift = 0, 0


class _Draw(random.Random):
    run_in_frames = 0


class Sampler:
    """A clip depends on its number alone, so a run is the same however it is split or resumed."""

    def __init__(self, sets: Sequence[Sequence[Reel]], config: SamplingConfig, seed: int) -> None:
        self._sets = [(s, list(accumulate(len(reel.video.frames) for reel in s))) for s in sets]
        self._config = config
        self._seed = seed
        self._has_target = lru_cache(maxsize=1 << 18)(_has_target)
        self._asked: dict[str, list[tuple[Reel, str]]] = defaultdict(list)
        self._paraphrases: dict[str, tuple[str, ...]] = {}
        for reels in sets:
            for reel in reels:
                for key, expression in reel.video.expressions.items():
                    self._asked[expression.exp].append((reel, key))
                    if expression.paraphrases:
                        self._paraphrases[expression.exp] = expression.paraphrases

    def run_in_frames(self, step: int, most: int) -> int:
        """For all of a step's clips. Every other step has none, as a stream begins with none."""
        return random.Random(f"{self._seed}/step {step}").randint(0, most) * (step % 2)

    def clip(self, number: int, run_in_frames: int = 0) -> Clip:
        rng = _Draw(f"{self._seed}/{number}")
        rng.run_in_frames = run_in_frames
        clip = self._labelled(rng)
        first = clip.shots[0]
        clip = clip._replace(shift=shifts.drawn(rng, clip.query, self._config.max_shift))
        if wordings := self._paraphrases.get(clip.query):
            clip = clip._replace(query=rng.choice([clip.query, *wordings]))
        frames = first.reel.video.frames
        start = frames.index(first.frame) if run_in_frames else 0
        earlier = (max(start - first.stride * back, 0) for back in range(run_in_frames, 0, -1))
        return clip._replace(run_in=[first._replace(frame=frames[i]) for i in earlier])

    def _labelled(self, rng: _Draw) -> Clip:
        config = self._config
        clip = self._first(lambda: self._any(rng), self._shows_target) or self._any(rng)
        kind = rng.random()
        if kind < config.absent_share:
            return self._without_target(rng, clip.query) or clip
        if kind < config.absent_share + config.change_share:
            return self._spliced(rng, clip)
        return clip

    def step_range_s(self) -> tuple[float, float]:
        rates = [reel.video.fps for reels, _ in self._sets for reel in reels]
        return self._config.strides[0] / max(rates), self._config.strides[1] / min(rates)

    def _reel(self, rng: _Draw) -> Reel:
        """Every dataset is as likely, and within one every frame."""
        reels, frames_so_far = rng.choice(self._sets)
        return rng.choices(reels, cum_weights=frames_so_far)[0]

    def _any(self, rng: _Draw) -> Clip:
        reel = self._reel(rng)
        key, expression = rng.choice(list(reel.video.expressions.items()))
        return Clip(expression.exp, self._window(rng, reel, key))

    def _window(self, rng: _Draw, reel: Reel, key: str | None) -> list[Shot]:
        frames, length = reel.video.frames, self._config.clip_frames
        shortest, longest = self._config.strides
        fitting = (len(frames) - 1) // max(length - 1, 1)
        stride = rng.randint(shortest, max(min(longest, fitting), shortest))
        latest = max(len(frames) - 1 - (length - 1) * stride, 0)
        start = rng.randint(0, latest)
        if self._config.from_start:
            start = min(rng.run_in_frames * stride, latest)
        return [Shot(reel, frame, key, stride) for frame in frames[start::stride][:length]]

    def _elsewhere(self, rng: _Draw, query: str) -> Clip:
        """Other footage that is labelled for `query`."""
        return Clip(query, self._window(rng, *rng.choice(self._asked[query])))

    def _without_target(self, rng: _Draw, query: str) -> Clip | None:
        def borrowed() -> Clip:
            return Clip(query, self._window(rng, self._reel(rng), None))

        def is_empty(clip: Clip) -> bool:
            return {self._has_target(shot) for shot in clip.shots} - {None} == {False}

        return self._first(lambda: self._elsewhere(rng, query), is_empty) or self._first(
            borrowed, lambda clip: _is_foreign(query, clip.shots[0].reel)
        )

    def _spliced(self, rng: _Draw, clip: Clip) -> Clip:
        """Cut to or from footage in which the query names another object, or none."""
        other = self._elsewhere(rng, clip.query)
        if other.shots[0].reel is clip.shots[0].reel:
            other = self._without_target(rng, clip.query) or other
        first, second = rng.sample([clip.shots, other.shots], 2)
        cut = rng.randint(1, max(len(first) - 1, 1))
        return Clip(clip.query, (first[:cut] + second)[: self._config.clip_frames])

    def _shows_target(self, clip: Clip) -> bool:
        return any(self._has_target(shot) for shot in clip.shots)

    @staticmethod
    def _first(draw: Callable[[], Clip], fits: Callable[[Clip], bool]) -> Clip | None:
        return next(filter(fits, (draw() for _ in range(_TRIES))), None)


def _has_target(shot: Shot) -> bool | None:
    truth = shot.truth()
    return None if truth is None else bool(truth.any())


def _is_foreign(query: str, reel: Reel) -> bool:
    """Whether `query` shares no word with what the video's labellers saw in it.

    A model-labelled set lists what it was asked, which says nothing of what else is in view.
    """
    seen = " ".join(expression.exp for expression in reel.video.expressions.values())
    return not reel.dataset.model_labelled and _words(query).isdisjoint(_words(seen))


def _words(text: str) -> set[str]:
    words = set(re.findall(r"\w+", re.sub(_PEOPLE, "person", text.casefold()))) - _FILLERS
    return {word.removesuffix("s") for word in words}
