"""Plays a clip against the clock through live streams, and keeps what each frame was given."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from pydantic import BaseModel

from orvos_core.api.camera import Camera
from orvos_core.api.segmenter import Segmenter
from orvos_core.api.stream import Stream
from orvos_core.config.base import validate
from orvos_core.datasets import Dataset
from orvos_core.datasets.files import read_json
from orvos_core.files import write_whole
from orvos_core.tools.evaluation.faults import ClipWriter, answer
from orvos_core.types.geometry import Image
from orvos_core.types.result import Result, State

_MAX_WAIT_S = 300
_HOLD_PERIOD_S = 1 / 30


class _Timing(BaseModel):
    version: int = 1
    slowdown: float
    wait_s: float
    reasoned_ages_s: list[float]
    tracked_ages_s: list[float]


def play_clip(
    segmenter: Segmenter,
    dataset: Dataset,
    name: str,
    out: Path,
    writer: ClipWriter,
    slowdown: float,
) -> Iterator[str]:
    """Holds frame 0 until every query has an answer, then plays on. Yields each frame's name."""
    video = dataset.videos[name]
    with ExitStack() as stack:
        streams = [
            stack.enter_context(segmenter.stream(expression.exp, "live"))
            for expression in video.expressions.values()
        ]
        camera, began = streams[0].new_camera(), time.monotonic()
        timing = _Timing(slowdown=slowdown, wait_s=0, reasoned_ages_s=[], tracked_ages_s=[])
        is_first = True
        for index, frame_name in enumerate(video.frames):
            with writer.attempting(index):
                rgb = dataset.image(name, frame_name)
                due_s = timing.wait_s + index * slowdown / video.fps
                time.sleep(max(began + due_s - time.monotonic(), 0))
                results = _process(streams, camera, rgb, due_s)
                while is_first and any(result.state is State.SEARCHING for result in results):
                    if timing.wait_s > _MAX_WAIT_S:
                        results = list(map(_given_up, results))
                        break
                    time.sleep(_HOLD_PERIOD_S)
                    timing.wait_s = time.monotonic() - began
                    again = _process(streams, camera, rgb, timing.wait_s)
                    # A stream that has failed starts over, and would be waited for without end.
                    pairs = zip(results, again, strict=True)
                    results = [old if old.state is State.ERROR else new for old, new in pairs]
                is_first = False
                for key, result in zip(video.expressions, results, strict=True):
                    writer.add(key, index, result)
                    if result.present:
                        timing.reasoned_ages_s.append(result.reasoned_age)
                        timing.tracked_ages_s.append(result.tracked_age)
            yield frame_name
    write_whole(_timing_path(out, name), timing.model_dump_json().encode())


def live_summary(dataset: Dataset, run: Path) -> dict[str, Any] | None:
    """The waits and ages of a live run; None for any other."""
    paths = {name: path for name in dataset.videos if (path := _timing_path(run, name)).is_file()}
    if not paths:
        return None
    clips = {name: validate(path, _Timing, read_json(path)) for name, path in paths.items()}
    waits = {name: clip.wait_s for name, clip in clips.items()}
    reasoned = [age for clip in clips.values() for age in clip.reasoned_ages_s]
    tracked = [age for clip in clips.values() for age in clip.tracked_ages_s]
    return {
        "slowdown": next(iter(clips.values())).slowdown,
        "wait_s": waits,
        "median_wait_s": median(waits.values()),
        "max_wait_s": max(waits.values()),
        "median_reasoned_age_s": median(reasoned) if reasoned else None,
        "median_tracked_age_s": median(tracked) if tracked else None,
    }


def _process(streams: Sequence[Stream], camera: Camera, rgb: Image, stamp_s: float) -> list[Result]:
    frame = camera.observe(rgb, stamp_s)
    return [answer(stream, frame) for stream in streams]


def _given_up(result: Result) -> Result:
    if result.state is not State.SEARCHING:
        return result
    return replace(result, state=State.ERROR, reason=f"no answer came in {_MAX_WAIT_S} s")


def _timing_path(run: Path, video: str) -> Path:
    return run / "timing" / f"{video}.json"
