"""J&F of what is published while a set plays in real time, as `orvos eval --live` scores it.

    python -m benchmarks.live DAVIS_FOLDER [--slowdown 4] [--model cpu]

`held` is the same stream showing the tracker's last mask where it was. `stock` is transformers'
SAM 2 doing that, with the true first box and every core to itself.
"""

import json
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import typer

from benchmarks.stock import StockSam
from orvos_core import Camera, Segmenter
from orvos_core.datasets import open_dataset
from orvos_core.datasets.refer import mask_path
from orvos_core.runtime.device import Runtime
from orvos_core.tools.evaluation.live import live_summary
from orvos_core.tools.evaluation.run import predict
from orvos_core.tools.evaluation.scores import build_report, score_queries
from orvos_core.tracking.carry import Carried
from orvos_core.types.geometry import Box
from orvos_core.video.images import write_mask


def play_stock(sam, dataset, out, slowdown):
    for name, video in dataset.videos.items():
        key, camera, period_s = next(iter(video.expressions)), Camera(), slowdown / video.fps
        frames = [camera.observe(dataset.image(name, frame), 0) for frame in video.frames]
        prediction, session = sam.start(
            frames[0], Box.around(dataset.truth(name, key, video.frames[0]))
        )
        masks, began = [], time.monotonic()
        while len(masks) < len(frames):
            held, prediction = prediction.mask, sam.follow(frames[max(len(masks) - 1, 0)], session)
            masks += [held] * (int((time.monotonic() - began) / period_s) + 1 - len(masks))
        for frame, mask in zip(video.frames, masks, strict=False):
            write_mask(mask_path(out, name, key, frame), mask)


def main(davis: Path, slowdown: float = 4, model: str = "cpu", stock: bool = True) -> None:
    dataset, segmenter, figures = open_dataset(davis), Segmenter.load(model), {}
    with tempfile.TemporaryDirectory() as folder:
        runs = Path(folder)
        list(predict(segmenter, dataset, runs / "carried", slowdown=slowdown))
        with patch.object(Carried, "advance", lambda self, *_: self._source):
            list(predict(segmenter, dataset, runs / "held", slowdown=slowdown))
        if stock:
            profile = segmenter.profile
            sam = StockSam(profile.tracker.model, Runtime.choose(profile.device, profile.precision))
            play_stock(sam, dataset, runs / "stock", slowdown)
        for run in sorted(runs.iterdir()):
            report = build_report(list(score_queries(dataset, run)))
            print(
                run.name, {q["video"]: round(q["all_frames"]["J&F"], 2) for q in report["queries"]}
            )
            figures[run.name] = round(report["overall"]["all_frames"]["J&F"], 3)
        timing = live_summary(dataset, runs / "carried")
    print(json.dumps(figures | {k: round(v, 2) for k, v in timing.items() if k != "wait_s"}))


if __name__ == "__main__":
    typer.run(main)
