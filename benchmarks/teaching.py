"""Scores a taught checkpoint on the held-out clips of its labelled set.

    python benchmarks/teaching.py DATASET CHECKPOINT HELD_OUT_A,HELD_OUT_B

For each query, on frames with a target: the checkpoint's J&F; that of the query's mean training
mask, cut at whichever level suits the held-out frames best; and that of the best other query's
mask. Then the time of a learned step beside a select answer's on a scene it has not seen.
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

import cv2
import numpy as np

from orvos_core import Segmenter
from orvos_core.datasets import open_dataset
from orvos_core.tools.evaluation.metrics import FrameScore

GRID = (256, 256)
LEVELS = np.arange(0.1, 1, 0.1)


def j_and_f(truth, mask):
    return FrameScore.of(truth, mask).j_and_f


def mean_masks(dataset, held_out):
    masks = defaultdict(list)
    for name in dataset.videos.keys() - held_out:
        video = dataset.videos[name]
        for key, expression in video.expressions.items():
            for frame in video.frames:
                if (truth := dataset.truth(name, key, frame)) is not None and truth.any():
                    masks[expression.exp].append(cv2.resize(truth.astype(np.float32), GRID))
    return {query: np.mean(found, axis=0) for query, found in masks.items()}


def accuracy(segmenter, dataset, held_out):
    means = mean_masks(dataset, held_out)
    rows = defaultdict(lambda: defaultdict(list))
    for name in held_out:
        video = dataset.videos[name]
        streams = {key: segmenter.stream(e.exp) for key, e in video.expressions.items()}
        camera = streams["0"].new_camera()
        for index, frame_name in enumerate(video.frames):
            frame = camera.observe(dataset.image(name, frame_name), index / video.fps)
            masks = {key: stream.process(frame).mask for key, stream in streams.items()}
            for key, stream in streams.items():
                row, truth = rows[stream.query], dataset.truth(name, key, frame_name)
                if truth is None:
                    continue
                if not truth.any():
                    row["empty"].append(not masks[key].any())
                    continue
                mean = cv2.resize(means[stream.query], truth.shape[::-1])
                row["own"].append(j_and_f(truth, masks[key]))
                row["mean"].append([j_and_f(truth, mean > level) for level in LEVELS])
                row["other"].append([j_and_f(truth, m) for k, m in masks.items() if k != key])
    return {
        query: {
            "target_frames": len(row["own"]),
            "J&F": round(fmean(row["own"]), 3),
            "mean_mask_J&F": round(np.mean(row["mean"], axis=0).max(), 3),
            "other_query_J&F": round(np.mean(row["other"], axis=0).max(), 3),
            "empty_frames": len(row["empty"]),
            "left_empty": round(fmean(row["empty"]), 3) if row["empty"] else None,
        }
        for query, row in rows.items()
    }


def speed(learned, select, dataset, held_out):
    """Medians over the clips and queries. A learned step is timed with its history full."""
    times = defaultdict(list)
    for name in held_out:
        video = dataset.videos[name]
        for expression in video.expressions.values():
            for label, segmenter, count in (
                ("learned_step_s", learned, 6),
                ("select_s", select, 1),
            ):
                stream = segmenter.stream(expression.exp)
                for index, frame in enumerate(video.frames[:count]):
                    rgb, start = dataset.image(name, frame), time.perf_counter()
                    stream.step(rgb, index / video.fps)
                times[label].append(time.perf_counter() - start)
    figures = {label: median(values) for label, values in times.items()}
    figures["select_over_learned"] = figures["select_s"] / figures["learned_step_s"]
    return {label: round(value, 2) for label, value in figures.items()}


def measure(path: str, checkpoint: str, videos: str) -> dict[str, object]:
    dataset, held_out = open_dataset(Path(path)), videos.split(",")
    learned = Segmenter.load(checkpoint)
    queries = accuracy(learned, dataset, held_out)
    return {"queries": queries, **speed(learned, Segmenter.load("auto"), dataset, held_out)}


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
