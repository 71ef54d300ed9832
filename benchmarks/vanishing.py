"""How often a carried mask is dropped while its object is there, and kept once it is gone.

    python -m benchmarks.vanishing DAVIS_FOLDER

It needs no model: each run starts from a true mask. `late` is a mask that comes six frames late.
A frame counts towards `dropped` where the mask, if kept, would overlap the true one by half.
"""

import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median
from unittest.mock import patch

import cv2
import numpy as np
import typer

from orvos_core import Camera, Instance
from orvos_core.datasets import open_dataset
from orvos_core.engine.backlog import Backlog
from orvos_core.tracking.presence import Presence
from orvos_core.types.geometry import Box, mask_iou

FRAMES, CHANGE_AT, LATE, DEADLINE = 11, 3, 6, 6
START_EVERY = 14


def greyed(rgb):
    return np.repeat(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None] // 2 + 64, 3, axis=2)


def noisy(rgb, _):
    return cv2.add(rgb, cv2.randn(np.empty(rgb.shape, np.int16), (0,) * 3, (6,) * 3), dtype=0)


def occluded(rgb, mask):
    box, rgb = Box.around(mask), rgb.copy()
    rgb[:, box.x0 : box.x0 + int(0.4 * box.width)] = 200, 160, 130
    return rgb


def inpainted(rgb, mask):
    hole = cv2.dilate(mask.view(np.uint8) * 255, np.ones((11, 11), np.uint8))
    small = (
        cv2.resize(x, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) for x in (rgb, hole)
    )
    filled = cv2.resize(cv2.inpaint(*small, 3, cv2.INPAINT_TELEA), mask.shape[::-1])
    return np.where(hole[..., None], filled, rgb)


def cloned(rgb, mask):
    """The hole gets the texture from beside it."""
    hole = cv2.dilate(mask.view(np.uint8), np.ones((11, 11), np.uint8))
    beside = np.roll(inpainted(rgb, mask), Box.around(mask).width + 10, axis=1)
    return np.where(hole[..., None], beside, rgb)


DISTURBANCES = {
    "plain": lambda rgb, _: rgb,
    "noise": noisy,
    "darker": lambda rgb, _: cv2.convertScaleAbs(rgb, alpha=0.55),
    "brighter": lambda rgb, _: cv2.convertScaleAbs(rgb, alpha=1.6),
    "blur": lambda rgb, _: cv2.blur(rgb, (21, 1)),
    "occluded": occluded,
}


def carry(views, mask, late=1):
    """For each frame: its index, the moved mask, whether that is shown, and the check's seconds."""
    camera, backlog, checks, admits = Camera(), Backlog(), [], Presence.admits

    def timed(presence, instance, frame):
        began = time.thread_time()
        is_shown = admits(presence, instance, frame)
        checks.append((frame.index, instance.mask, is_shown, time.thread_time() - began))
        return is_shown

    frames = [camera.observe(view, t / 30) for t, view in enumerate(views)]
    for frame in frames[:late]:
        backlog.add(frame)
    (one,) = backlog.catch_up([Instance(1, 1, mask)], frames[0])
    with patch.object(Presence, "admits", timed):
        for frame in frames[late:]:
            backlog.add(frame)
            backlog.bring(one, frame)
    return checks


def main(davis: Path) -> None:
    dataset, dropped, kept, seconds = open_dataset(davis), defaultdict(list), defaultdict(list), []
    for name, video in dataset.videos.items():
        key = next(iter(video.expressions))
        for start in range(0, len(video.frames) - FRAMES, START_EVERY):
            names = video.frames[start : start + FRAMES]
            truths = [dataset.truth(name, key, frame) for frame in names]
            colour = [dataset.image(name, frame) for frame in names]
            for tone, images in (("", colour), ("grey ", list(map(greyed, colour)))):
                for motion, order in (("moving", range(FRAMES)), ("still", [0] * FRAMES)):
                    shots = [(images[t], truths[t]) for t in order]
                    before = [rgb for rgb, _ in shots[:CHANGE_AT]]
                    for kind, disturb in DISTURBANCES.items():
                        views = before + [disturb(*shot) for shot in shots[CHANGE_AT:]]
                        for late in (1, LATE) if kind == "plain" else (1,):
                            label = f"{tone}{motion} {'late' if late > 1 else kind}"
                            for t, mask, is_shown, check_s in carry(views, truths[0], late):
                                seconds.append(check_s)
                                if mask_iou(mask, shots[t][1]) > 0.5:
                                    dropped[label].append(not is_shown)
                    for remove in (inpainted, cloned):
                        after = [remove(*shot) for shot in shots[CHANGE_AT:]]
                        for late in (1, LATE):
                            checks = carry(before + after, truths[0], late)
                            due = [c[2] for c in checks if c[0] >= CHANGE_AT + DEADLINE - 1]
                            kept[f"{tone}{motion} {remove.__name__}"].append(any(due))
    shares = {
        label: {kind: round(fmean(values), 3) for kind, values in by.items()}
        for label, by in (("dropped", dropped), ("kept", kept))
    }
    print(json.dumps(shares | {"check_ms": round(1000 * median(seconds), 2)}))


if __name__ == "__main__":
    typer.run(main)
