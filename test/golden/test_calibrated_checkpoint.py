"""A version 2 checkpoint. `expected/` holds what 0.2.0 made of the same commands."""

import json
import math
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file

from harness.fakes import scene
from orvos_core import Segmenter
from test.golden.support import QUERIES, V0_2, assert_kept, read_json

OLD, NEW = V0_2 / "calibrated", Path("0.2.0/calibrated")


def header(folder):
    with safe_open(folder / "training/state.safetensors", "np") as file:
        return json.loads(file.metadata()["orvos"])


@pytest.mark.usefixtures("orvos")
def test_it_gives_the_same_masks_calibrated_scores_and_refusals():
    segmenter = Segmenter.load("0.2.0/model.yaml")
    frames = [np.array(PIL.Image.open(path)) for path in sorted(Path("new_footage").iterdir())]
    for number, query in enumerate(QUERIES):
        stream, expected = segmenter.stream(query), read_json(V0_2 / "expected/clip.json")[query]
        results = [stream.step(rgb, t / 4) for t, rgb in enumerate(frames)]
        assert [result.state for result in results] == expected["states"]
        # One pixel at the edge of a mask moves its sharpness, and so its score.
        assert [result.score for result in results] == pytest.approx(expected["scores"], abs=5e-3)
        masks = np.array(PIL.Image.open(V0_2 / f"expected/masks_{number}.png"))
        assert np.count_nonzero(np.hstack([result.mask for result in results]) != masks) <= 5
    assert segmenter.stream("the blue one").step(frames[0], 0).state == "UNSUPPORTED"
    elsewhere = segmenter.stream(QUERIES[0]).step(scene((64, 48)), 0)
    assert elsewhere.state == "UNSUPPORTED"
    assert "likeness 0.56, under 0.72" in elsewhere.reason


def test_training_goes_on_from_the_saved_weights_and_optimiser(orvos):
    expected = read_json(V0_2 / "expected/resumed.json")
    step, data = expected["step"], ("--data", "labelled", "--val", "labelled")
    orvos("train", "train.yaml", *data, "--out", str(NEW), "--steps", str(step), "--resume")
    before, after = (load_file(folder / "weights.safetensors") for folder in (OLD, NEW))
    limits = {name for name in before if name.startswith("limits.")}
    moved = math.hypot(*(np.linalg.norm(after[n] - before[n]) for n in before.keys() - limits))
    assert moved == pytest.approx(expected["weights_moved"], rel=0.02)
    for name in limits:
        np.testing.assert_allclose(after[name], before[name], atol=0.05, err_msg=name)
    for read in (header, lambda folder: read_json(folder / "orvos.json")):
        kept = {key: value for key, value in read(OLD).items() if key not in ("version", "step")}
        assert_kept(kept, read(NEW))
    assert header(NEW)["step"] == step
