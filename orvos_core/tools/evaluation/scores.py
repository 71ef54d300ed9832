"""Scores saved masks against a dataset, and sums the queries up."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from orvos_core.api.errors import OrvosError
from orvos_core.datasets import Dataset
from orvos_core.datasets.refer import mask_path
from orvos_core.geometry import Mask
from orvos_core.tools.evaluation.course import KINDS, UNLABELLED, VANISHES, Change, Course
from orvos_core.tools.evaluation.metrics import FrameScore, averages
from orvos_core.video.images import read_labels

REPORT_VERSION = 1


@dataclass(frozen=True)
class QueryScore:
    video: str
    expression_id: str
    query: str
    category: str
    course: Course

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
    mask = read_labels(path) > 0
    if mask.shape != truth.shape:
        raise OrvosError(
            f"{path} is {mask.shape[1]}x{mask.shape[0]}, "
            f"but its label is {truth.shape[1]}x{truth.shape[0]}"
        )
    return truth, mask


def score_queries(dataset: Dataset, predictions: Path) -> Iterator[QueryScore]:
    for name, video in dataset.videos.items():
        for key, expression in video.expressions.items():
            course = Course(read_pair(dataset, predictions, name, key, f) for f in video.frames)
            yield QueryScore(name, key, expression.exp, expression.category, course)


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
    return averages([score.frames for score in scores]) | {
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
