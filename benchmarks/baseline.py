"""Speed and memory against an earlier checkout, in one run.

    python -m benchmarks.baseline DATA_FOLDER --baseline CHECKOUT

It uses documented names alone, so the same code times both. Each part has a process of its own.
"""

import itertools
import json
import os
import runpy
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import median

import av
import cv2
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
        "clips/sam2_02_cups.mp4",
        0,
        60,
        "the leftmost cup, the cup on the right, the middle cup, the person, the orange top, "
        "the hand, a laptop, the table",
    ),
    (
        "robot/droid/val_0008_ext.mp4",
        0,
        24,
        "the bowl, the blue bowl, the tissue box, the robot arm, the box on the left, "
        "the towel, a banana, the object next to the bowl",
    ),
]
PHOTO_QUERIES = ["the person on the left", "the man in a dark shirt", "the woman who is standing"]
PHOTOS, LIVE_S = 9, 12
LIVE = {"clips/sam2_02_cups.mp4": "the leftmost cup", "clips/bottle-detection.mp4": "the bottle"}
START = "import os, orvos_core; orvos_core.Segmenter.load('cpu'); os._exit(0)"
ROOT = Path(__file__).parents[1]
BENCH = runpy.run_path(str(ROOT / "orvos_core/tools/bench.py"))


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


def lockstep(segmenter, data):
    figures = {}
    for name, start_s, count, listed in CLIPS:
        frames, queries = frames_of(data / name, start_s, count), listed.split(", ")
        play(segmenter, frames[:1], ["the red chair"])
        figures[f"a new query, {name}"] = new_queries(segmenter, frames, queries)
        figures[f"one query, {name}"] = play(segmenter, frames, queries[:1])
        figures[f"eight queries, {name}"] = play(segmenter, frames, queries)
    return figures


def photos(segmenter, data):
    """COCO val2017's first photos of several people, each held until it is answered."""
    records = json.loads((data / "coco/annotations/instances_val2017.json").read_bytes())
    people = Counter(one["image_id"] for one in records["annotations"] if one["category_id"] == 1)
    figures = {"first answer, lockstep": {}, "first answer, live": {}}
    for id_, query in zip(
        sorted(i for i in people if people[i] > 1)[:PHOTOS], itertools.cycle(PHOTO_QUERIES)
    ):
        rgb = cv2.imread(str(data / f"coco/val2017/{id_:012}.jpg"))[..., ::-1]
        for pacing in ("lockstep", "live"):
            with segmenter.stream(query, pacing) as stream:
                began = time.perf_counter()
                while str(stream.step(rgb, time.perf_counter() - began).state) == "SEARCHING":
                    time.sleep(1 / 30)
                figures[f"first answer, {pacing}"][id_] = time.perf_counter() - began
            time.sleep(0.5)
    return figures


def live(segmenter, data):
    """Clips are decoded as they are played, so that they take no memory."""
    figures = {}
    for name, query in LIVE.items():
        with av.open(str(data / name)) as video, segmenter.stream(query, "live") as stream:
            decoded = itertools.islice(video.decode(video=0), 30 * LIVE_S)
            frames = (
                (frame.to_ndarray(format="rgb24", width=640, height=480), index / 30)
                for index, frame in enumerate(decoded)
            )
            measured = BENCH["measure"](stream, frames)
        ages = "median_reasoned_age_s", "median_tracked_age_s"
        figures |= {f"{age}, {name}": measured[age] for age in ages}
        time.sleep(2)
    return figures | {"peak memory in GB, VGA": measured["peak_memory_gb"]}


def large(segmenter, _data):
    with segmenter.stream(BENCH["QUERY"], "live") as stream:
        measured = BENCH["measure"](stream, BENCH["swaying_cup"]((3840, 2160), LIVE_S))
    return {"peak memory in GB, 4K": measured["peak_memory_gb"]}


PARTS = {"lockstep": lockstep, "photos": photos, "live": live, "large": large}


def measured_in(root, data, parts):
    run = partial(subprocess.check_output, env=os.environ | {"PYTHONPATH": str(root)}, cwd=root)
    figures, starts_s = {}, []
    for _ in range(4):  # The first may have to compile.
        began = time.perf_counter()
        run([sys.executable, "-c", START])
        starts_s.append(time.perf_counter() - began)
    for part in parts:
        figures |= json.loads(run([sys.executable, __file__, data.resolve(), "--parts", part]))
    return figures | {"start": median(starts_s[1:])}


def main(data: Path, baseline: Path | None = None, parts: str = ",".join(PARTS)) -> None:
    if baseline is None:
        segmenter = Segmenter.load("cpu")
        each = (PARTS[part](segmenter, data) for part in parts.split(","))
        print(json.dumps({name: value for one in each for name, value in one.items()}))
        return
    old, new = (measured_in(root, data, parts.split(",")) for root in (baseline, ROOT))
    for name, now in new.items():
        then, now = (x if isinstance(x, dict) else {"": x} for x in (old[name], now))
        if both := [key for key in now if now[key] and then.get(key)]:
            before, after = (median(x[key] for key in both) for x in (then, now))
            ratio = median(then[key] / now[key] for key in both)
            print(f"{name:<60}{before:8.2f}{after:8.2f}{ratio:7.1f}x")


if __name__ == "__main__":
    typer.run(main)
