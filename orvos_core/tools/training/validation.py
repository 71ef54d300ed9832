"""Scores the network on held-out videos while it trains, and draws what it sees."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import cv2
import numpy as np
import torch

from orvos_core.paper.limits import cells_of, cues_of
from orvos_core.paper.network import Encoded, Network
from orvos_core.tools.evaluation.metrics import FrameScore, averages
from orvos_core.tools.training.calibration import Outcome
from orvos_core.tools.training.corpus import Reel
from orvos_core.tools.training.features import FeatureStore
from orvos_core.types.geometry import Image, Mask
from orvos_core.video.pictures import tiled, tinted

MAX_VIDEOS, MAX_FRAMES, MAX_QUERIES = 16, 64, 8
_PICTURED_VIDEOS, _PICTURED_FRAMES = 4, 6
_TILE_PX = (192, 128)


@torch.no_grad()
def validate(
    network: Network, features: FeatureStore, reels: Sequence[Reel], stride: int
) -> tuple[dict[str, Any], dict[str, Image], list[Outcome]]:
    """J and F as `eval` averages them, strips of frames by video and query, and the outcomes."""
    outcomes = []
    scores: list[list[FrameScore]] = []
    strips: dict[str, Image] = {}
    for number, reel in enumerate(reels[:MAX_VIDEOS]):
        expressions = dict(islice(reel.video.expressions.items(), MAX_QUERIES))
        frames = reel.video.frames[::stride][:MAX_FRAMES]
        pictured = frames[:: max(len(frames) // _PICTURED_FRAMES, 1)][:_PICTURED_FRAMES]
        scored: dict[str, list[FrameScore]] = {key: [] for key in expressions}
        tiles: dict[str, list[Image]] = {}
        history = network.begin([expression.exp for expression in expressions.values()])
        for frame in frames:
            rgb = reel.dataset.image(reel.name, frame)
            encoded = features.get(reel, frame)
            prediction = network.step(Encoded.batch([encoded] * len(expressions)), history)
            cues, cells = cues_of(prediction), cells_of(encoded)
            for row, (key, expression) in enumerate(expressions.items()):
                mask = prediction.mask(row, (rgb.shape[0], rgb.shape[1]))
                truth = reel.dataset.truth(reel.name, key, frame)
                if truth is not None:
                    scored[key].append(score := FrameScore.of(truth, mask))
                    outcomes += [Outcome(cues[row], cells, score.is_right)] * score.predicted
                if number < _PICTURED_VIDEOS and frame in pictured:
                    title = f"{reel.name}/{expression.exp}"
                    tiles.setdefault(title, []).append(_tile(rgb, mask, truth))
        scores += scored.values()
        strips |= {title: tiled(row, len(row)) for title, row in tiles.items()}
    return averages(scores), strips, outcomes


def _tile(rgb: Image, mask: Mask, truth: Mask | None) -> Image:
    """The prediction in green above the label in blue."""
    label = rgb // 3 if truth is None else tinted(rgb, truth, (60, 170, 255))
    pictures = tinted(rgb, mask, (0, 230, 120)), label
    return np.vstack([cv2.resize(p, _TILE_PX, interpolation=cv2.INTER_AREA) for p in pictures])
