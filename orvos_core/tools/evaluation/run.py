"""Runs a segmenter over a dataset and saves its masks, one clip at a time."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from orvos_core.api.segmenter import Segmenter
from orvos_core.api.stream import Stream
from orvos_core.datasets import Dataset
from orvos_core.datasets.refer import MASKS_FOLDER, mask_path
from orvos_core.files import write_whole
from orvos_core.tools.evaluation.baselines import Baseline
from orvos_core.tools.evaluation.faults import ClipWriter, answer
from orvos_core.tools.evaluation.live import play_clip
from orvos_core.types.errors import OrvosError

_LEDGER = "run.json"
_LEDGER_VERSION = 1


def predict(
    segmenter: Segmenter,
    dataset: Dataset,
    out: Path,
    baseline: Baseline | None = None,
    slowdown: float | None = None,
) -> Iterator[str]:
    """Write every mask under `out`, yielding each frame's name once it is done.

    A clip that an earlier call finished is kept, and one in which anything failed is run again.
    Masks made any other way are refused, so that a report never mixes two runs and nothing of the
    user's is overwritten. With a `slowdown`, the clips are played live.
    """
    settings = segmenter.settings | ({"baseline": baseline.value} if baseline else {})
    settings |= {"slowdown": slowdown, "threads": segmenter.profile.threads} if slowdown else {}
    open_stream = partial(baseline.stream, segmenter.models) if baseline else segmenter.stream
    finished = _resume(out, settings)
    for name, video in dataset.videos.items():
        writer, problem = ClipWriter(dataset, name, out), ""
        try:
            fingerprint = dataset.fingerprint(name)
        except (OrvosError, OSError) as error:
            fingerprint, problem = "", str(error)
        masks = (
            mask_path(out, name, key, frame) for key in video.expressions for frame in video.frames
        )
        if finished.get(name) == fingerprint and all(path.is_file() for path in masks):
            yield from video.frames
            continue
        finished.pop(name, None)
        _save(out, settings, finished)
        if problem:
            for index, frame in enumerate(video.frames):
                writer.fail(index, problem)
                yield frame
        elif slowdown:
            yield from play_clip(segmenter, dataset, name, out, writer, slowdown)
        else:
            yield from _predict_clip(open_stream, dataset, name, writer)
        writer.save()
        if not writer.has_failed:
            finished[name] = fingerprint
            _save(out, settings, finished)


def _predict_clip(
    open_stream: Callable[[str], Stream], dataset: Dataset, name: str, writer: ClipWriter
) -> Iterator[str]:
    video = dataset.videos[name]
    streams = {key: open_stream(e.exp) for key, e in video.expressions.items()}
    camera = next(iter(streams.values())).new_camera()
    for index, frame_name in enumerate(video.frames):
        with writer.attempting(index):
            frame = camera.observe(dataset.image(name, frame_name), index / video.fps)
            for key, stream in streams.items():
                writer.add(key, index, answer(stream, frame))
        yield frame_name


def _resume(out: Path, settings: dict[str, object]) -> dict[str, str]:
    """The fingerprint of each clip that is finished. A run keeps the settings it began with."""
    if not (out / _LEDGER).is_file():
        if (out / MASKS_FOLDER).exists():
            raise OrvosError(
                f"{out} holds masks that orvos eval did not write; choose another --out"
            )
        return {}
    try:
        ledger = json.loads((out / _LEDGER).read_bytes())
        if ledger["version"] == _LEDGER_VERSION and _match(ledger["settings"], settings):
            settings.update(ledger["settings"])
            return dict(ledger["finished"])
    except (ValueError, KeyError, TypeError) as error:
        raise OrvosError(f"{out / _LEDGER} is damaged; choose another --out") from error
    raise OrvosError(f"{out} holds a run with other model settings; choose another --out")


def _match(saved: dict[str, Any], settings: dict[str, Any]) -> bool:
    """The age limits change no mask in lockstep."""
    unused = {} if "slowdown" in settings else {"max_reasoned_age_s": 0, "max_tracked_age_s": 0}
    old, new = (one | {"profile": one["profile"] | unused} for one in (saved, settings))
    return old == new


def _save(out: Path, settings: dict[str, object], finished: dict[str, str]) -> None:
    ledger = {"version": _LEDGER_VERSION, "settings": settings, "finished": finished}
    write_whole(out / _LEDGER, json.dumps(ledger, indent=1).encode())
