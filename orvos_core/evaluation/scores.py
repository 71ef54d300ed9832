"""Scores saved masks against a dataset: over frames first, then over queries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from orvos_core.datasets import Dataset
from orvos_core.datasets.refer import mask_path
from orvos_core.errors import OrvosError
from orvos_core.evaluation.metrics import boundary_f, region_j
from orvos_core.geometry import Mask
from orvos_core.media.images import read_labels

REPORT_VERSION = 1


class FrameScore(NamedTuple):
    j: float
    f: float
    has_target: bool
    predicted: bool

    @classmethod
    def of(cls, truth: Mask, mask: Mask) -> "FrameScore":
        j, f = region_j(truth, mask), boundary_f(truth, mask)
        return cls(j, f, bool(truth.any()), bool(mask.any()))


@dataclass(frozen=True)
class QueryScore:
    video: str
    expression_id: str
    query: str
    category: str
    frames: list[FrameScore]
    unlabelled: int


def score_queries(dataset: Dataset, predictions: Path) -> Iterator[QueryScore]:
    for name, video in dataset.videos.items():
        for key, expression in video.expressions.items():
            frames = []
            for frame in video.frames:
                if (truth := dataset.truth(name, key, frame)) is None:
                    continue
                path = mask_path(predictions, name, key, frame)
                mask = read_labels(path) > 0
                if mask.shape != truth.shape:
                    raise OrvosError(
                        f"{path} is {mask.shape[1]}x{mask.shape[0]}, "
                        f"but its label is {truth.shape[1]}x{truth.shape[0]}"
                    )
                frames.append(FrameScore.of(truth, mask))
            unlabelled = len(video.frames) - len(frames)
            yield QueryScore(name, key, expression.exp, expression.category, frames, unlabelled)


def build_report(scores: Sequence[QueryScore]) -> dict[str, Any]:
    categories = sorted({score.category for score in scores})
    return {
        "version": REPORT_VERSION,
        "overall": _summary(scores),
        "categories": {c: _summary([s for s in scores if s.category == c]) for c in categories},
        "queries": [
            {
                "video": s.video,
                "expression_id": s.expression_id,
                "query": s.query,
                "category": s.category,
            }
            | _summary([s])
            for s in scores
        ],
    }


def _summary(scores: Sequence[QueryScore]) -> dict[str, Any]:
    empty = [frame for score in scores for frame in score.frames if not frame.has_target]
    return {
        "all_frames": _means([score.frames for score in scores]),
        "target_frames": _means([[f for f in score.frames if f.has_target] for score in scores]),
        "empty_frames": {
            "frames": len(empty),
            "left_empty": fmean(not frame.predicted for frame in empty) if empty else None,
        },
        "unlabelled_frames": sum(score.unlabelled for score in scores),
    }


def _means(queries: Sequence[Sequence[FrameScore]]) -> dict[str, float | None]:
    scored = [frames for frames in queries if frames]
    if not scored:
        return {"frames": 0, "J": None, "F": None, "J&F": None}
    j = fmean(fmean(frame.j for frame in frames) for frames in scored)
    f = fmean(fmean(frame.f for frame in frames) for frames in scored)
    return {"frames": sum(map(len, scored)), "J": j, "F": f, "J&F": (j + f) / 2}
