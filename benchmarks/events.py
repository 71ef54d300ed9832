"""Queries about time and interaction, each first asked after its event.

python -m benchmarks.events benchmarks/events.jsonl DATA_FOLDER [--cache DIR]

A line is a trial (docs/evaluation.md) whose `input` is a video or a folder of frames. A camera
watches it from `from_s` with no query, and the query is put to the frame at `until_s`. The labels
are model-labelled.
"""

import json
from collections import Counter, defaultdict
from pathlib import Path

import typer

from orvos_core import Segmenter
from orvos_core.tools.evaluation.trials import read_trials
from orvos_core.video.sources import open_footage

ROUNDING_S = 1e-3


def outcomes(segmenter, path, period_s, from_s, trials):
    footage = open_footage(str(path), 1 / period_s if period_s else None)
    camera, waiting = segmenter.stream().new_camera(), sorted(trials, key=lambda t: t.until_s)
    frame = None
    for rgb, stamp_s, *_ in footage.frames:
        while waiting and stamp_s > waiting[0].until_s + ROUNDING_S:
            yield asked(segmenter, waiting.pop(0), frame)
        if not waiting:
            return
        if stamp_s >= from_s - ROUNDING_S:
            frame = camera.observe(rgb, stamp_s)
    yield from (asked(segmenter, trial, frame) for trial in waiting)


def asked(segmenter, trial, frame):
    return trial, trial.outcome(segmenter.stream(trial.query).process(frame))


def main(trials: Path, data: Path, cache: Path | None = None) -> None:
    groups, counts = defaultdict(list), defaultdict(Counter)
    for trial in read_trials(trials).values():
        groups[trial.input, trial.period_s, trial.from_s].append(trial)
    segmenter = Segmenter.load("cpu", cache=cache)
    for (name, period_s, from_s), group in groups.items():
        for trial, outcome in outcomes(segmenter, data / name, period_s, from_s, group):
            print(f"{outcome:8}{trial.kind:10}{name}: {trial.query}", flush=True)
            for key in (trial.kind, "wrist" if "wrist" in name else "outside", "all"):
                counts[key][outcome] += 1
    print(json.dumps(counts))


if __name__ == "__main__":
    typer.run(main)
