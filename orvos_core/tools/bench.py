"""Measures what a live stream gives on this machine, through the library's public names alone."""

import math
import resource
import time
from collections.abc import Iterable, Iterator
from importlib.resources import files
from statistics import median
from typing import Any, cast

import cv2
import numpy as np

QUERY = "the cup"
_RATE_HZ = 30
_SWAY_S, _SWAY_SHARE = 5.0, 0.12
_KIB_PER_GB = 1e9 / 1024


def swaying_cup(size: tuple[int, int], seconds: float) -> Iterator[tuple[Any, float]]:
    """A 30 Hz camera that never rests, on one of scikit-image's photos."""
    encoded = np.frombuffer((files("skimage") / "data/coffee.png").read_bytes(), np.uint8)
    width, reach = size[0], round(_SWAY_SHARE * size[0])
    bgr = cast(Any, cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    wall = cv2.resize(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), (width + 2 * reach, size[1]))
    for index in range(round(seconds * _RATE_HZ)):
        left = reach + round(reach * math.sin(2 * math.pi * index / _RATE_HZ / _SWAY_S))
        yield wall[:, left : left + width], index / _RATE_HZ


def measure(stream: Any, frames: Iterable[tuple[Any, float]]) -> dict[str, float | None]:
    """Plays frames, stamped from 0, at their own pace. Like the node, it drops the late ones.

    Shares and ages are of the results after the first answer.
    """
    steps_s, states, reasoned_s, tracked_s = [], [], [], []
    first_s, began, dropped = None, None, 0
    for rgb, stamp_s in frames:
        began = began or time.monotonic()
        if (early_s := began + stamp_s - time.monotonic()) < -1 / _RATE_HZ:
            dropped += 1
            continue
        time.sleep(max(early_s, 0))
        came = time.monotonic()
        result = stream.step(rgb, stamp_s)
        steps_s.append(time.monotonic() - came)
        if first_s is None and str(result.state) != "SEARCHING":
            first_s = time.monotonic() - began
        if first_s is not None:
            states.append(str(result.state))
        if math.isfinite(result.reasoned_age):
            reasoned_s.append(result.reasoned_age)
            tracked_s.append(result.tracked_age)
    return {
        "first_answer_s": first_s,
        "median_reasoned_age_s": median(reasoned_s) if reasoned_s else None,
        "max_reasoned_age_s": max(reasoned_s, default=None),
        "median_tracked_age_s": median(tracked_s) if tracked_s else None,
        "max_tracked_age_s": max(tracked_s, default=None),
        "p99_frame_s": float(np.percentile(steps_s, 99)) if steps_s else None,
        "dropped_share": dropped / max(dropped + len(steps_s), 1),
        **{
            f"{state.lower()}_share": states.count(state) / len(states) if states else None
            for state in ("PRESENT", "STALE", "ERROR", "UNSUPPORTED")
        },
        "peak_memory_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _KIB_PER_GB,
    }
