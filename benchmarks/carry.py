"""J&F of a true mask carried some frames on, against holding it and against dense warping.

python -m benchmarks.carry DAVIS_FOLDER
"""

import itertools
import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
import typer

from orvos_core import Camera, Instance
from orvos_core.datasets import open_dataset
from orvos_core.tools.evaluation.metrics import FrameScore
from orvos_core.tracking.carry import Carried
from orvos_core.types.geometry import pixel_grid

LAGS = (1, 3, 6)
START_EVERY = 10


def held(mask, frames):
    return [mask] * (len(frames) - 1)


def warped(mask, frames):
    """Backward DIS flow at half size, with its `fast` preset."""
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    greys = [cv2.pyrDown(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY)) for frame in frames]
    soft = cv2.pyrDown(mask.astype(np.float32))
    for before, after in itertools.pairwise(greys):
        origins = pixel_grid(after) + dis.calc(after, before, None)
        soft = cv2.remap(soft, origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        yield cv2.resize(soft, mask.shape[::-1]) > 0.5


def carried(mask, frames):
    one = Carried(Instance(1, 1, mask), frames[0])
    for frame in frames[1:]:
        instance = one.advance(frame, [frame.flow] if frame.flow else [])
        yield instance.mask if instance else np.zeros_like(mask)


def main(davis: Path) -> None:
    dataset, scores = open_dataset(davis), defaultdict(lambda: defaultdict(list))
    for name, video in dataset.videos.items():
        key, camera = next(iter(video.expressions)), Camera()
        frames = [camera.observe(dataset.image(name, f), 0) for f in video.frames]
        truths = [dataset.truth(name, key, f) for f in video.frames]
        for start in range(0, len(frames) - max(LAGS), START_EVERY):
            for method in (held, warped, carried) if truths[start].any() else ():
                masks = list(method(truths[start], frames[start : start + max(LAGS) + 1]))
                for lag in LAGS:
                    score = FrameScore.of(truths[start + lag], masks[lag - 1])
                    scores[method.__name__][lag].append(score.j_and_f)
    print(
        json.dumps({m: {n: round(fmean(s), 3) for n, s in by.items()} for m, by in scores.items()})
    )


if __name__ == "__main__":
    typer.run(main)
