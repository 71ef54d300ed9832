"""What `orvos teach` holds out of its labelled set, and how pupil and teacher fare on it."""

import copy
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rich.markup import escape
from rich.table import Table

from orvos_core.api.segmenter import Segmenter
from orvos_core.config.queries import shortened
from orvos_core.datasets import Dataset
from orvos_core.tools.evaluation.metrics import FrameScore, averages
from orvos_core.tools.training.corpus import Corpus, Reel, reels_of
from orvos_core.types.errors import OrvosError

_PARTS = 5
"""One in so many clips, or of a single clip's frames, is held out."""
_MIN_FRAMES = 2 * _PARTS


def split(dataset: Dataset) -> Corpus:
    """Whole clips from a set of five or more, and otherwise a stretch from inside each clip.

    Of a few clips, each may be the only one to show some object, and of a clip, each end may be the
    only part to show some state.
    """
    if len(dataset.videos) >= _PARTS:
        return Corpus.split([dataset], hold_out=list(dataset.videos)[_PARTS - 2 :: _PARTS])
    kept, held_out = copy.copy(dataset), copy.copy(dataset)
    kept.videos, held_out.videos = dict(dataset.videos), {}
    for name, video in dataset.videos.items():
        if (count := len(frames := video.frames)) >= _MIN_FRAMES:
            start, end = count * (_PARTS - 2) // _PARTS, count * (_PARTS - 1) // _PARTS
            kept.videos[name] = video.model_copy(update={"frames": frames[:start] + frames[end:]})
            held_out.videos[name] = video.model_copy(update={"frames": frames[start:end]})
    if not held_out.videos:
        raise OrvosError(f"teaching needs a clip of at least {_MIN_FRAMES} frames; raise --fps")
    return Corpus([reels_of(kept)], reels_of(held_out))


class Exam:
    """One model's scores on the held-out frames, in lockstep streams."""

    def __init__(self, reels: Sequence[Reel]) -> None:
        self._reels = reels
        self.frames = sum(len(reel.video.frames) for reel in reels)
        self.scores: dict[str, list[FrameScore]] = defaultdict(list)
        self.seconds = 0.0

    def sit(self, segmenter: Segmenter) -> Iterator[None]:
        """Yields once a frame."""
        for reel in self._reels:
            video = reel.video
            streams = {key: segmenter.stream(one.exp) for key, one in video.expressions.items()}
            camera = segmenter.stream().new_camera()
            for index, name in enumerate(video.frames):
                rgb, start = reel.dataset.image(reel.name, name), time.perf_counter()
                frame = camera.observe(rgb, index / video.fps)
                results = {key: stream.process(frame) for key, stream in streams.items()}
                self.seconds += time.perf_counter() - start
                for key, result in results.items():
                    if (truth := reel.dataset.truth(reel.name, key, name)) is not None:
                        self.scores[result.query].append(FrameScore.of(truth, result.mask))
                yield


def report(corpus: Corpus, exams: Mapping[str, Exam]) -> Table:
    first = next(iter(exams.values()))
    clips = ", ".join(reel.name for reel in corpus.validation)
    table = Table(
        "Query",
        *(f"{role}: {figure}" for figure in ("J&F", "empty left empty") for role in exams),
        title=escape(f"{first.frames} held-out frames of {clips}, against model-labelled masks"),
    )
    for query in first.scores:
        found = [averages([exam.scores[query]]) for exam in exams.values()]
        figures = [one["target_frames"]["J&F"] for one in found]
        figures += [one["empty_frames"]["left_empty"] for one in found]
        table.add_row(
            escape(shortened(query)), *("-" if x is None else f"{x:.2f}" for x in figures)
        )
    table.add_section()
    table.add_row("Seconds a frame", *(f"{e.seconds / e.frames:.2f}" for e in exams.values()))
    return table
