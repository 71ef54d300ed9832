"""The videos of one run, from any number of datasets."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass

from orvos_core.datasets import Dataset, Video
from orvos_core.types.errors import OrvosError


@dataclass(frozen=True, eq=False)
class Reel:
    """One video of one dataset."""

    dataset: Dataset
    name: str

    @property
    def video(self) -> Video:
        return self.dataset.videos[self.name]


def reels_of(dataset: Dataset) -> list[Reel]:
    return [Reel(dataset, name) for name in dataset.videos]


@dataclass(frozen=True)
class Corpus:
    training: list[list[Reel]]
    """By dataset."""
    validation: list[Reel]

    @classmethod
    def split(
        cls,
        datasets: Sequence[Dataset],
        hold_out_share: float = 0,
        hold_out: Sequence[str] = (),
        validation: Sequence[Dataset] = (),
    ) -> "Corpus":
        """The share applies if no video or set is named, and is the same videos for every seed."""
        if unknown := [n for n in hold_out if not any(n in data.videos for data in datasets)]:
            raise OrvosError(f"there is no video named {', '.join(unknown)} to hold out")
        training, held_out = [], [reel for dataset in validation for reel in reels_of(dataset)]
        for dataset in datasets:
            reels = reels_of(dataset)
            random.Random(0).shuffle(reels)
            count = 0 if validation or hold_out else int(hold_out_share * len(reels))
            names = {*hold_out, *(reel.name for reel in reels[:count])}
            held_out += [reel for reel in reels if reel.name in names]
            if kept := [reel for reel in reels if reel.name not in names]:
                training.append(kept)
        if not training:
            raise OrvosError("every video is held out, which leaves none to train on")
        random.Random(0).shuffle(held_out)
        return cls(training, held_out)

    @property
    def trained_on(self) -> list[Reel]:
        return [reel for reels in self.training for reel in reels]

    @property
    def queries(self) -> set[str]:
        return {one.exp for reel in self.trained_on for one in reel.video.expressions.values()}

    def taught(self, limit: int) -> tuple[str, ...] | None:
        """The queries whose target some mask shows. None if there are over `limit` queries.

        Of any other, a network can learn only to say absent, whatever is in view.
        """
        if len(self.queries) > limit:
            return None
        taught: set[str] = set()
        for reel in self.trained_on:
            for key, one in reel.video.expressions.items():
                truths = (reel.dataset.truth(reel.name, key, f) for f in reel.video.frames)
                if one.exp not in taught and any(t is not None and t.any() for t in truths):
                    taught.add(one.exp)
        if not taught:
            raise OrvosError("no mask of the training videos shows a target")
        return tuple(sorted(taught))

    def fingerprint(self) -> str:
        """Of the videos' names, frames and queries. Masks may be mended between two sittings."""
        digest = hashlib.sha256()
        for reel in self.trained_on:
            queries = [expression.exp for expression in reel.video.expressions.values()]
            digest.update(repr((reel.name, list(reel.video.frames), queries)).encode())
        return digest.hexdigest()
