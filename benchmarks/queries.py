"""What queries cost in lockstep: a new one on a watched scene, one through a clip, and eight.

python -m benchmarks.queries DATA_FOLDER [--baseline CHECKOUT]

It uses documented names alone, so the same code times an earlier checkout in the same run.
"""

import itertools
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import av
import typer

from orvos_core import Segmenter

# A clip, the second that it starts at, its frames, and eight queries, of which the first is "one".
CLIPS = [
    (
        "clips/bottle-detection.mp4",
        4,
        90,
        "the bottle on the right, the leftmost bottle, the middle bottle, the bottles, "
        "the blue cap, the hand, a giraffe, the largest bottle",
    ),
    (
        "clips/sam2_04_coffee.mp4",
        3,
        60,
        "the cup, the kettle, the blue mug, the person, the left hand, the watch, a dog, the table",
    ),
    (
        "robot/droid/val_0008_ext.mp4",
        0,
        24,
        "the bowl, the blue bowl, the tissue box, the robot arm, the box on the left, "
        "the towel, a banana, the object next to the bowl",
    ),
]


def frames_of(path, start_s, count):
    with av.open(str(path)) as video:
        frames = (frame for frame in video.decode(video=0) if frame.time >= start_s)
        return [(f.to_ndarray(format="rgb24"), f.time) for f in itertools.islice(frames, count)]


def play(segmenter, frames, queries):
    streams = [segmenter.stream(query) for query in queries]
    camera, began = streams[0].new_camera(), time.perf_counter()
    for stamped in frames:
        frame = camera.observe(*stamped)
        for stream in streams:
            stream.process(frame)
    return time.perf_counter() - began


def new_queries(segmenter, frames, queries):
    """Each is asked once a camera has watched the clip with none. Seconds, if it gets a mask."""
    idle, seconds = segmenter.stream(), {}
    camera, later = idle.new_camera(), iter(frames[-len(queries) :])
    for stamped in frames[: -len(queries)]:
        idle.process(camera.observe(*stamped))
    for query in queries:
        began = time.perf_counter()
        if segmenter.stream(query).process(camera.observe(*next(later))).present:
            seconds[query] = time.perf_counter() - began
    return seconds


def measure(data):
    segmenter, figures = Segmenter.load("cpu"), {}
    for name, start_s, count, listed in CLIPS:
        frames, queries = frames_of(data / name, start_s, count), listed.split(", ")
        play(segmenter, frames[:1], ["the red chair"])
        figures[name] = {
            "new": new_queries(segmenter, frames, queries),
            "one": play(segmenter, frames, queries[:1]),
            "eight": play(segmenter, frames, queries),
        }
    return figures


def main(data: Path, baseline: Path | None = None) -> None:
    if baseline is None:
        print(json.dumps(measure(data)))
        return
    old, new = (
        json.loads(
            subprocess.check_output(
                [sys.executable, __file__, data], env=os.environ | {"PYTHONPATH": str(root)}
            )
        )
        for root in (baseline, Path(__file__).parents[1])
    )
    print(json.dumps({"baseline": old, "now": new}), file=sys.stderr)
    for name, now in new.items():
        both = now["new"].keys() & old[name]["new"].keys()
        ratios = {
            "new_query_speedup": median(old[name]["new"][q] / now["new"][q] for q in both),
            "one_query_speedup": old[name]["one"] / now["one"],
            "eight_over_one": now["eight"] / now["one"],
            "eight_queries_speedup": old[name]["eight"] / now["eight"],
        }
        print(name, json.dumps({key: round(value, 2) for key, value in ratios.items()}))


if __name__ == "__main__":
    typer.run(main)
