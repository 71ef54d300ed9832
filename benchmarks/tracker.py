"""The tracker's step against transformers' own SAM 2 streaming, in the same precision.

    python -m benchmarks.tracker DAVIS_FOLDER [--stride 4] [--videos A,B] [--device cpu]

Each follows the true box of frame 0, with no reasoner. The three take turns, clip by clip.
"""

import itertools
import json
import os
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

sys.path.insert(0, str(Path(__file__).parents[1]))  # So that it also runs as a file.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # As `Segmenter.load` does.

from benchmarks.stock import StockSam
from orvos_core import Camera
from orvos_core.cli.common import comma_separated
from orvos_core.config.profiles import PROFILES
from orvos_core.datasets import open_dataset
from orvos_core.runtime.device import Runtime
from orvos_core.tools.evaluation.metrics import FrameScore
from orvos_core.tracking.referent import Referent
from orvos_core.tracking.sam2.encoder import Sam2Base
from orvos_core.tracking.sam2.model import Sam2
from orvos_core.tracking.targets import Tracker
from orvos_core.types.geometry import Box
from orvos_core.types.result import Result, State

DAVIS = Path(os.environ.get("ORVOS_DATA", Path(__file__).parents[2] / "shared/data"), "davis")


def follow(sam, images, truths):
    """Mean J&F, and the seconds of each step after the first."""
    camera, tracker, scores, seconds = Camera(), Tracker(sam, itertools.count(1)), [], []
    for index, (rgb, truth) in enumerate(zip(images, truths, strict=True)):
        frame, began = camera.observe(rgb, index), time.perf_counter()
        if index:
            tracker.step(frame)
            seconds.append(time.perf_counter() - began)
        else:
            tracker.adopt([Referent(Box.around(truth), 1)], frame, frame)
        instances = tracker.instances(frame)
        state = State.PRESENT if instances else State.ABSENT
        mask = Result("", index, frame.shape, state, instances=instances).mask
        scores.append(FrameScore.of(truth, mask).j_and_f)
    return fmean(scores), seconds


def main(
    davis: Annotated[Path, typer.Argument()] = DAVIS,
    stride: int = 4,
    videos: str = "",
    device: str = "cpu",
    precision: str = "auto",
) -> None:
    dataset = open_dataset(davis, comma_separated(videos))
    runtime = Runtime.choose(device, precision, compiled=True)
    sams = {"stock": StockSam(PROFILES["cpu"].tracker.model, runtime)}
    for name in ("cpu", "fast"):
        config = PROFILES[name].tracker
        sams[name] = Sam2(Sam2Base(config.model, config.side_px, runtime), config)
        sams[name].warm_up()

    scores, seconds = defaultdict(list), defaultdict(list)
    for clip, video in dataset.videos.items():
        key, frames = next(iter(video.expressions)), video.frames[::stride]
        images = [dataset.image(clip, frame) for frame in frames]
        truths = [dataset.truth(clip, key, frame) for frame in frames]
        for name, sam in sams.items():
            score, steps = follow(sam, images, truths)
            scores[name].append(score)
            seconds[name] += steps
        print(clip, *(f"{name} {scores[name][-1]:.3f}" for name in sams), flush=True)

    def against_stock(name):
        return {
            "speedup": round(fmean(seconds["stock"]) / fmean(seconds[name]), 1),
            "jf_loss": round(100 * (fmean(scores["stock"]) - fmean(scores[name])), 2),
        }

    for name in sams:
        print(f"{name}: J&F {fmean(scores[name]):.3f}, {fmean(seconds[name]):.3f} s a step")
    print(json.dumps(against_stock("cpu") | {"fast": against_stock("fast"), "on": str(runtime)}))


if __name__ == "__main__":
    typer.run(main)
