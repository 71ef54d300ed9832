"""`expected/` holds what 0.1.0 made of the same commands."""

import math
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from safetensors.numpy import load_file

from orvos_core import Segmenter
from test.golden.support import FILES, QUERIES, assert_kept, read_json


@pytest.mark.usefixtures("orvos")
@pytest.mark.parametrize("model", ["folder.yaml", "model.yaml"])
def test_a_checkpoint_gives_the_same_masks_and_scores(model):
    segmenter = Segmenter.load(model)
    frames = [np.array(PIL.Image.open(path)) for path in sorted(Path("new_footage").iterdir())]
    for number, query in enumerate(QUERIES):
        stream, expected = segmenter.stream(query), read_json(FILES / "expected/clip.json")[query]
        results = [stream.step(rgb, t / 4) for t, rgb in enumerate(frames)]
        assert [result.state for result in results] == expected["states"]
        assert [result.score for result in results] == pytest.approx(expected["scores"], abs=1e-4)
        masks = np.array(PIL.Image.open(f"expected/masks_{number}.png"))
        assert np.count_nonzero(np.hstack([result.mask for result in results]) != masks) <= 5
    assert segmenter.stream("the blue one").step(frames[0], 0).state == "UNSUPPORTED"


def test_training_goes_on_from_the_saved_weights_and_optimiser(orvos):
    expected = read_json(FILES / "expected/resumed.json")
    options = "--data", "labelled", "--out", "checkpoint", "--steps", str(expected["step"])
    printed = orvos("train", "train.yaml", *options, "--resume")
    assert f"at step {expected['step']}" in printed
    before, after = (load_file(root / "checkpoint/weights.safetensors") for root in (FILES, Path()))
    moved = math.hypot(*(np.linalg.norm(after[name] - before[name]) for name in before))
    assert moved == pytest.approx(expected["weights_moved"], rel=0.02)
    card = "checkpoint/orvos.json"
    assert_kept(read_json(FILES / card) | {"version": 2}, read_json(Path(card)))


def test_a_run_of_a_shipped_recipe_goes_on_at_the_sizes_it_began_with(orvos, monkeypatch):
    text = Path("train.yaml").read_text()
    Path("cpu.yaml").write_text(
        text.replace("side_px: 64", "side_px: 32").replace("sam_side_px: 32", "sam_side_px: 96")
    )
    monkeypatch.setattr("orvos_core.tools.training.recipe._SHIPPED", Path.cwd())
    step = read_json(FILES / "expected/resumed.json")["step"]
    for last in (step, step + 1):
        options = "--data", "labelled", "--out", "checkpoint", "--steps", str(last), "--resume"
        assert f"at step {last}" in orvos("train", "cpu", *options)
