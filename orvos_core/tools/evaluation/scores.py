"""Scores saved masks against a dataset, and sums the queries up."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from orvos_core.datasets import Dataset
from orvos_core.datasets.masks import read_mask
from orvos_core.datasets.refer import mask_path
from orvos_core.tools.evaluation.course import KINDS, UNLABELLED, VANISHES, Change, Course
from orvos_core.tools.evaluation.faults import Fault, read_faults
from orvos_core.tools.evaluation.metrics import FrameScore, averages
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Mask

REPORT_VERSION = 1


@dataclass(frozen=True)
class QueryScore:
    video: str
    expression_id: str
    query: str
    category: str
    course: Course
    fault: Fault | None = None

    @property
    def frames(self) -> list[FrameScore]:
        return list(self.course.scores.values())


def read_pair(
    dataset: Dataset, predictions: Path, video: str, key: str, frame: str
) -> tuple[Mask, Mask] | None:
    """The truth and the prediction; None if the frame has no label."""
    if (truth := dataset.truth(video, key, frame)) is None:
        return None
    path = mask_path(predictions, video, key, frame)
    mask = read_mask(path)
    if mask.shape != truth.shape:
        raise OrvosError(
            f"{path} is {mask.shape[1]}x{mask.shape[0]}, "
            f"but its label is {truth.shape[1]}x{truth.shape[0]}"
        )
    return truth, mask


def score_queries(dataset: Dataset, predictions: Path) -> Iterator[QueryScore]:
    for name, video in dataset.videos.items():
        faults = read_faults(predictions, name)
        for key, expression in video.expressions.items():
            faulty = set(faults[key].frames if key in faults else ())
            pairs = (
                _pair_with_no_answer(dataset, name, key, frame)
                if index in faulty
                else read_pair(dataset, predictions, name, key, frame)
                for index, frame in enumerate(video.frames)
            )
            course = Course(pairs, faulty)
            yield QueryScore(
                name, key, expression.exp, expression.category, course, faults.get(key)
            )


def build_report(scores: Sequence[QueryScore]) -> dict[str, Any]:
    return {"version": REPORT_VERSION, **_groups(scores), "queries": list(map(_query, scores))}


def compare(report: dict[str, Any], baseline: Sequence[QueryScore]) -> dict[str, Any]:
    """A baseline's summaries, each with the points of J&F by which `report` leads it."""
    groups = _groups(baseline)
    pairs = [(report["categories"][name], theirs) for name, theirs in groups["categories"].items()]
    for ours, theirs in [*pairs, (report["overall"], groups["overall"])]:
        theirs["lead_points"] = {
            part: 100 * (ours[part]["J&F"] - theirs[part]["J&F"]) if ours[part]["frames"] else None
            for part in ("all_frames", "target_frames")
        }
    return groups


def _pair_with_no_answer(
    dataset: Dataset, video: str, key: str, frame: str
) -> tuple[Mask, Mask] | None:
    try:
        truth = dataset.truth(video, key, frame)
    except OrvosError:  # A label can depend on the very file that made the frame fail.
        return None
    return None if truth is None else (truth, np.zeros_like(truth))


def _groups(scores: Sequence[QueryScore]) -> dict[str, Any]:
    categories = sorted({score.category for score in scores})
    return {
        "overall": _summary(scores),
        "categories": {c: _summary([s for s in scores if s.category == c]) for c in categories},
    }


def _query(score: QueryScore) -> dict[str, Any]:
    course = score.course
    return {
        "video": score.video,
        "expression_id": score.expression_id,
        "query": score.query,
        "category": score.category,
        "fault": score.fault.model_dump() if score.fault else None,
        **_summary([score]),
        "timeline": course.timeline,
        "events": {
            "changes": [change._asdict() for change in course.changes],
            "flips": course.flips,
            "flickers": course.flickers,
        },
    }


def _summary(scores: Sequence[QueryScore]) -> dict[str, Any]:
    frames = [frame for score in scores for frame in score.frames]
    changes = [change for score in scores for change in score.course.changes]
    by_kind = {kind: _delays([c for c in changes if c.kind == kind]) for kind in KINDS}
    to_a_target = _delays([c for c in changes if c.kind != VANISHES])
    answered = [score.frames for score in scores if not score.fault]
    faults = [score.fault.kind for score in scores if score.fault]
    return averages([score.frames for score in scores]) | {
        "refused_queries": faults.count("refused"),
        "failed_queries": faults.count("failed"),
        "answered": {"queries": len(answered), **averages(answered)},
        "unlabelled_frames": sum(score.course.timeline.count(UNLABELLED) for score in scores),
        "presence": {
            "precision": _share([frame.has_target for frame in frames if frame.predicted]),
            "recall": _share([frame.predicted for frame in frames if frame.has_target]),
            "flickers": sum(len(score.course.flickers) for score in scores),
        },
        "changes": _delays(changes) | {"by_kind": by_kind, "to_a_target": to_a_target},
        "identity_flips": sum(len(score.course.flips) for score in scores),
    }


def _share(outcomes: Sequence[bool]) -> float | None:
    return sum(outcomes) / len(outcomes) if outcomes else None


def _delays(changes: Sequence[Change]) -> dict[str, Any]:
    delays = [math.inf if change.delay is None else change.delay for change in changes]
    middle = median(delays) if delays else math.inf
    return {
        "count": len(delays),
        "unanswered": delays.count(math.inf),
        "median_delay_frames": middle if math.isfinite(middle) else None,
    }
