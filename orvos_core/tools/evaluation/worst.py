"""Picks the queries that went worst, and draws frames that they got wrong."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from orvos_core.datasets import Dataset
from orvos_core.tools.evaluation.course import FALSE, MISSED, WRONG
from orvos_core.tools.evaluation.scores import read_pair
from orvos_core.types.geometry import Image, Mask
from orvos_core.video.pictures import tinted

TRUTH_COLOUR, PREDICTION_COLOUR = (60, 170, 255), (255, 120, 0)
_CASES, _FRAMES = 8, 4
_SIDE_PX = 320


class Case(NamedTuple):
    query: dict[str, Any]
    jpegs: dict[str, bytes]
    """By frame name."""


def worst_first(queries: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(
        queries, key=lambda q: (not q["all_frames"]["frames"], q["all_frames"]["J&F"] or 0)
    )


def worst_cases(
    queries: Sequence[dict[str, Any]], dataset: Dataset, predictions: Path
) -> Iterator[Case]:
    for query in worst_first([q for q in queries if _wrong_frames(q)])[:_CASES]:
        video, wrong, jpegs = query["video"], _wrong_frames(query), {}
        for place in np.linspace(0, len(wrong) - 1, min(len(wrong), _FRAMES)):
            frame = dataset.videos[video].frames[wrong[round(place)]]
            if pair := read_pair(dataset, predictions, video, query["expression_id"], frame):
                jpegs[frame] = _jpeg(dataset.image(video, frame), *pair)
        yield Case(query, jpegs)


def _wrong_frames(query: dict[str, Any]) -> list[int]:
    return [i for i, outcome in enumerate(query["timeline"]) if outcome in (WRONG, MISSED, FALSE)]


def _jpeg(rgb: Image, truth: Mask, prediction: Mask) -> bytes:
    size = [max(side * _SIDE_PX // max(rgb.shape[:2]), 1) for side in rgb.shape[1::-1]]
    picture = cast(Image, cv2.resize(rgb, size, interpolation=cv2.INTER_AREA))
    for mask, colour in ((truth, TRUTH_COLOUR), (prediction, PREDICTION_COLOUR)):
        small = cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0
        picture = tinted(picture, small, colour)
    return cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
