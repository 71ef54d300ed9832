"""A whole query through a clip, against stock OWL-ViT and SAM 2 on each frame.

    python -m benchmarks.peer DAVIS_FOLDER [--stride 16]

The stock pipeline keeps nothing between frames, so it is run on a sample of them and always
answers. Ours runs on every frame, and both are scored on that sample.
"""

import json
import time
from pathlib import Path
from statistics import fmean

import typer

from benchmarks.trials import Stock
from orvos_core import Segmenter
from orvos_core.datasets import open_dataset
from orvos_core.tools.evaluation.metrics import FrameScore


def main(davis: Path, stride: int = 16) -> None:
    dataset, segmenter, stock = open_dataset(davis), Segmenter.load("cpu"), Stock()
    seconds, scores = {"ours": [], "stock": []}, {"ours": [], "stock": []}
    for name, video in dataset.videos.items():
        key, expression = next(iter(video.expressions.items()))
        stream = segmenter.stream(expression.exp)
        for index, frame in enumerate(video.frames):
            rgb, began = dataset.image(name, frame), time.perf_counter()
            masks = {"ours": stream.step(rgb, index / video.fps).mask}
            seconds["ours"].append(time.perf_counter() - began)
            if index % stride == stride // 2:
                began = time.perf_counter()
                (masks["stock"],) = stock.masks(rgb, stock.best_boxes(rgb, [expression.exp])[1])
                seconds["stock"].append(time.perf_counter() - began)
                for who, mask in masks.items():
                    scores[who].append(FrameScore.of(dataset.truth(name, key, frame), mask).j_and_f)
    figures = {f"{who}_s_a_frame": fmean(values) for who, values in seconds.items()}
    figures["speedup"] = figures["stock_s_a_frame"] / figures["ours_s_a_frame"]
    figures |= {f"{who}_j_and_f": fmean(values) for who, values in scores.items()}
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    typer.run(main)
