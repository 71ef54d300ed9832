"""Whether a step's time and the process's memory stay flat over a long lockstep stream.

    python -m benchmarks.flat select|ground|learned    # real classes, tiny weights, 20,000 steps
    python -m benchmarks.flat cpu --early 100 --late 300    # any other model, as it is

The camera swings over a photo and back. A machine's speed drifts by more than 5% in minutes, so
the old stream's last swing is timed turn by turn with a young stream's.
"""

import json
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import typer
from skimage import data

from benchmarks.ground import Scripted
from harness import teaching, tiny
from orvos_core import Segmenter

SWING_STEPS = 50
RATE_HZ = 30


def tiny_segmenter(reasoner, folder):
    """Set so that the reasoner names targets and the tracker has work."""
    bases = {make.__name__: make(folder / make.__name__) for make in (tiny.smolvlm, tiny.sam2)}
    profile = {"base": "cpu", "tracker": {"model": bases["sam2"], "side_px": 128}}
    if reasoner == "select":
        profile["select"] = tiny.select(folder) | {"threshold": -10, "max_candidates": 2}
    elif reasoner == "ground":
        model = tiny.qwen3_vl(folder / "qwen")
        profile["ground"] = {"model": model, "frame_tokens": 16, "small_tokens": 4}
    else:
        recipe = teaching.recipe_settings(bases, steps=250, batch_clips=8, learning_rate=3e-3)
        recipe["network"]["read_size"] = 32
        teaching.train(folder / "taught", teaching.write_site(folder / "site", 16), recipe)
        profile = {"base": "cpu", "checkpoint": str(folder / "taught")}
    (folder / "profile.yaml").write_text(json.dumps(profile))
    segmenter = Segmenter.load(folder / "profile.yaml")
    if reasoner == "ground":
        scripted = segmenter.models.reasoner._vlm = Scripted(segmenter.models.reasoner._vlm, 0)
        scripted.boxes = 1
    return segmenter


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def main(model: str, early: int = 2000, late: int = 20_000, query: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        is_tiny = model in ("select", "ground", "learned")
        segmenter = tiny_segmenter(model, Path(folder)) if is_tiny else Segmenter.load(model)
    photo = cv2.resize(data.coffee(), (150, 100)) if is_tiny else data.coffee()
    query = query or ("the red one" if model == "learned" else "the cup")
    present = []

    def step(stream, index):
        width = photo.shape[1]
        left = round(width / 10 * (1 + np.sin(2 * np.pi * index / SWING_STEPS)))
        began = time.perf_counter()
        result = stream.step(photo[:, left : left + width * 4 // 5], index / RATE_HZ)
        assert not result.problem, result.problem
        present.append(result.present)
        return time.perf_counter() - began

    old, young, memory = segmenter.stream(query), segmenter.stream(query), {}
    window = min(8 * SWING_STEPS, early - SWING_STEPS)
    for index in range(early - window):
        step(young, index)
    for index in range(late - window):
        step(old, index)
        if index == early:
            memory["early"] = resident_mb()
    turns = [(step(young, early - n), step(old, late - n)) for n in range(window, 0, -1)]
    memory["late"] = resident_mb()
    young_s, old_s = np.mean(turns, axis=0)
    figures = {
        "step_s": young_s,
        "resident_mb": memory["early"],
        "present": np.mean(present),
        "time_late_over_early": old_s / young_s,
        "memory_late_over_early": memory["late"] / memory["early"],
    }
    print(json.dumps({name: round(float(value), 3) for name, value in figures.items()}))


if __name__ == "__main__":
    typer.run(main)
