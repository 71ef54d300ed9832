"""Region overlap J and boundary measure F, as the DAVIS 2017 benchmark defines them."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from orvos_core.types.geometry import Mask, mask_iou

_TOLERANCE_OF_DIAGONAL = 0.008
_RIGHT_J = 0.5


class FrameScore(NamedTuple):
    j: float
    f: float
    has_target: bool
    predicted: bool

    @classmethod
    def of(cls, truth: Mask, mask: Mask) -> "FrameScore":
        j, f = region_j(truth, mask), boundary_f(truth, mask)
        return cls(j, f, bool(truth.any()), bool(mask.any()))

    @property
    def j_and_f(self) -> float:
        return (self.j + self.f) / 2

    @property
    def is_right(self) -> bool:
        return self.j >= _RIGHT_J


def averages(queries: Sequence[Sequence[FrameScore]]) -> dict[str, Any]:
    """J and F over frames, then over queries; and how the frames with no target fared."""
    empty = [frame for frames in queries for frame in frames if not frame.has_target]
    return {
        "all_frames": _means(queries),
        "target_frames": _means([f for f in frames if f.has_target] for frames in queries),
        "empty_frames": {
            "frames": len(empty),
            "left_empty": fmean(frame.is_right for frame in empty) if empty else None,
        },
    }


def region_j(truth: Mask, prediction: Mask) -> float:
    return mask_iou(truth, prediction)


def boundary_f(truth: Mask, prediction: Mask) -> float:
    if truth.any() != prediction.any():
        return 0.0
    true_edge, predicted_edge = _edge(truth), _edge(prediction)
    if not true_edge.any() or not predicted_edge.any():
        return float(true_edge.any() == predicted_edge.any())
    radius = math.ceil(_TOLERANCE_OF_DIAGONAL * math.hypot(*truth.shape))
    precision = _share_within(predicted_edge, true_edge, radius)
    recall = _share_within(true_edge, predicted_edge, radius)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _means(queries: Iterable[Sequence[FrameScore]]) -> dict[str, float | None]:
    scored = [frames for frames in queries if frames]
    if not scored:
        return {"frames": 0, "J": None, "F": None, "J&F": None}
    j = fmean(fmean(frame.j for frame in frames) for frames in scored)
    f = fmean(fmean(frame.f for frame in frames) for frames in scored)
    return {"frames": sum(map(len, scored)), "J": j, "F": f, "J&F": (j + f) / 2}


def _edge(mask: Mask) -> Mask:
    """Pixels that differ from their neighbour to the right, below, or below and to the right."""
    padded = np.pad(mask, ((0, 1), (0, 1)), mode="edge")
    edge: Mask = (mask ^ padded[:-1, 1:]) | (mask ^ padded[1:, :-1]) | (mask ^ padded[1:, 1:])
    return edge


def _share_within(edge: Mask, other: Mask, radius: int) -> float:
    own, others = (
        np.reshape(cv2.findNonZero(one.view(np.uint8)), (-1, 2)) for one in (edge, other)
    )
    distances, _ = KDTree(others).query(own, distance_upper_bound=radius + 1)
    return float((distances <= radius).mean())
