"""Times each feature through each interface, small and large, against its floor.

    scripts/with-ros python -m benchmarks.speed [--frames 10000] [--only WORD]

A floor is the time in the networks during that same run, plus what the input costs alone: decoding
a file, one copy of a frame and its masks, or for the node a bare echo through ROS.
The worst ratio comes first. Without ROS, the node's rows are left out. It needs no data.
"""

import contextlib
import io
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import typer

from harness import bags, teaching, tiny
from orvos_core import Camera, Depth, Instance, Intrinsics, Result, Segmenter, State
from orvos_core.cli import app
from orvos_core.engine.backlog import Backlog
from orvos_core.perception.positions import surface_of
from orvos_core.runtime.openvino import OpenVinoGraph
from orvos_core.tools.bench import QUERY, swaying_cup
from orvos_core.video.images import read_rgb
from orvos_core.video.overlay import VideoWriter, draw
from orvos_core.video.sources import open_footage

SIZES = {"VGA": (640, 480), "4K": (3840, 2160)}
FEW, REPEATS = 100, 10


def seconds(work, *inputs):
    began = time.perf_counter()
    work(*inputs)
    return time.perf_counter() - began


def with_networks(work, *inputs):
    """Its seconds, and those of them that were spent in a network."""
    spent, call = [], OpenVinoGraph.__call__

    def timed(graph, *tensors):
        began = time.perf_counter()
        outputs = call(graph, *tensors)
        spent.append(time.perf_counter() - began)
        return outputs

    with patch.object(OpenVinoGraph, "__call__", timed):
        return seconds(work, *inputs), sum(spent)


def each(work, items):
    deque(map(work, items), 0)


def moving(size, count):
    return [(rgb.copy(), stamp_s) for rgb, stamp_s in swaying_cup(size, count / 30)]


def discs(size, count):
    side = int(np.ceil(count**0.5))
    step = np.array(size) // (side + 1)
    for number in range(count):
        centre = step * (np.array(divmod(number, side)) + 1)
        mask = cv2.circle(
            np.zeros(size[::-1], np.uint8), centre.tolist(), int(min(step) / 3), 1, -1
        )
        yield Instance(number + 1, 1, mask > 0)


def python_rows(segmenter, _folder, _frames):
    for label, size in SIZES.items():
        frames, stream = moving(size, 30), segmenter.stream(QUERY)
        copies = seconds(each, lambda frame: frame[0].copy(), frames)
        total, networks = with_networks(each, lambda frame, s=stream: s.step(*frame), frames)
        yield f"lockstep step, {label}", total / 30, (networks + copies) / 30
        rgb, lens = frames[0][0], Intrinsics(size[0], size[0], size[0] / 2, size[1] / 2)
        depth = Depth(np.ones(size[::-1], np.float32), lens)
        for count in (1, 50):
            instances, name = tuple(discs(size, count)), f"{label}, {count} objects"
            result = Result(QUERY, 0, rgb.shape[:2], State.PRESENT, instances=instances)
            floor = copies / 30 + seconds(each, lambda one: one.mask.copy(), instances)
            yield f"live step, {name}", carry_s(frames[:REPEATS], instances), floor
            located = seconds(each, lambda one, d=depth: surface_of(one.mask, d), instances)
            yield f"depth and cloud, {name}", located, floor
            drawn = seconds(each, lambda _, a=(rgb, [result]): draw(*a), range(3))
            yield f"overlay, {name}", drawn / 3, floor


def carry_s(frames, instances):
    """All that a live step does on the caller's thread."""
    camera, backlog = Camera(), Backlog()
    backlog.add(first := camera.observe(*frames[0]))
    carried = backlog.catch_up(instances, first)

    def step(stamped):
        backlog.add(frame := camera.observe(*stamped))
        each(lambda one: backlog.bring(one, frame), carried)

    return seconds(each, step, frames[1:]) / (len(frames) - 1)


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert not app(list(map(str, arguments)), standalone_mode=False), arguments


def mostly_still(size, count):
    """It moves for its first second, so a long one times the files and not the networks."""
    start = moving(size, min(count, 30))
    return [(start[min(i, len(start) - 1)][0], 1 + i / 30) for i in range(count)]


def decoding_s(source, fps=None):
    return seconds(lambda: deque(open_footage(str(source), fps).frames, 0))


def command_rows(segmenter, folder, most):
    numbers = itertools.count()

    def run(*arguments):
        out = folder / f"out-{next(numbers)}"
        return out, *with_networks(command, *arguments, "--out", out)

    for label, count in (("VGA", FEW), ("VGA", most), ("4K", FEW)):
        frames, name = mostly_still(SIZES[label], count), f"{label}, {count} frames"
        video, stem = folder / f"{label}-{count}.mp4", folder / f"{label}-{count}"
        with contextlib.closing(VideoWriter(video, 30)) as writer:
            each(lambda frame, w=writer: w.write(*frame), frames)
        jpegs = [bags.Shot(*frame, "jpeg") for frame in frames]
        bag = bags.write_bag(stem, "mcap", {"/image": jpegs})
        for kind, source in (("video", video), ("bag", bag)):
            _, total, networks = run("segment", source, "--query", QUERY)
            yield f"segment a {kind}, {name}", total, networks + decoding_s(source)
        labels, total, networks = run("label", video, "--query", QUERY)
        yield f"label, {name}", total, networks + decoding_s(video)
        pictures = list(labels.glob("[AJ]*/**/*.??g"))
        reading_s = seconds(each, lambda path: cv2.imread(str(path), -1), pictures)
        _, total, networks = run("eval", labels)
        yield f"eval, {name}", total, networks + reading_s
        yield f"eval's report, {name}", run("eval", labels, "--predictions", labels)[1], reading_s
    for label, size in SIZES.items():
        cv2.imwrite(str(photo := folder / f"{label}.jpg"), moving(size, 1)[0][0][..., ::-1])
        out = photo.with_suffix(".png")
        total, networks = with_networks(command, "explain", photo, "--query", QUERY, "--out", out)
        yield f"explain, {label}", total, networks + seconds(read_rgb, photo)
    _, total, networks = run("demo")
    yield "demo", total, networks


def start_rows(_segmenter, _folder, _frames):
    def process_s(*arguments):
        run = partial(subprocess.run, [sys.executable, *arguments], capture_output=True)
        return min(seconds(run) for _ in range(3))

    floor = process_s("-c", "import typer")
    for arguments in (["--help"], ["segment", "--wrong"], ["parse", "the red cups"]):
        yield (
            f"orvos {arguments[0]} {arguments[-1]}",
            process_s("-m", "orvos_core.cli", *arguments),
            floor,
        )


def training_rows(_segmenter, folder, _frames):
    """With tiny networks, so that the loop's own cost shows."""
    from orvos_core.tools.training.loss import Unrolled

    makers = tiny.smolvlm, tiny.sam2
    bases = {make.__name__: make(Path(tempfile.mkdtemp(dir=folder))) for make in makers}
    site, spent, loss = teaching.write_site(folder / "site"), [], Unrolled.forward

    def timed(*inputs):
        began = time.perf_counter()
        value = loss(*inputs)
        spent.append(3 * (time.perf_counter() - began))  # The backward pass costs two forward.
        return value

    for steps in (10, 100):
        spent.clear()
        with patch.object(Unrolled, "forward", timed):
            settings = teaching.recipe_settings(bases, steps=steps)
            total = seconds(teaching.train, folder / f"taught-{steps}", site, settings)
        yield f"train, {steps} steps", total, sum(spent)


def node_rows(segmenter, _folder, _frames):
    if find_spec("rclpy"):
        from benchmarks.node_speed import rows

        yield from rows(segmenter, {label: moving(size, 30) for label, size in SIZES.items()})


def main(frames: int = 10_000, only: str = "") -> None:
    """`only` is python, command, start, training or node."""
    segmenter, rows = Segmenter.load("cpu"), []
    groups = python_rows, command_rows, start_rows, training_rows, node_rows
    with tempfile.TemporaryDirectory() as folder, patch.object(Segmenter, "load") as load:
        load.return_value = segmenter
        for group in (group for group in groups if group.__name__.startswith(only)):
            rows += group(segmenter, Path(folder), frames)
    for name, total, floor in sorted(rows, key=lambda row: -row[1] / row[2]):
        print(f"{name:<40}{1000 * total:10.1f} ms{1000 * floor:10.1f} ms{total / floor:8.1f}x")
    print(json.dumps({"on": segmenter.runtime, "cores": os.cpu_count()}))


if __name__ == "__main__":
    typer.run(main)
