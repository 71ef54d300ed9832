"""The tracker, training and the `learned` reasoner on a GPU, against the CPU."""

import json
import subprocess
import sys

import pytest
import torch

from orvos_core import Segmenter
from orvos_core.camera import Camera
from orvos_core.config.profiles import PROFILES, TrackerConfig
from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Box, mask_iou
from orvos_core.model.runtime import Runtime
from orvos_core.model.sam2 import Sam2Base
from orvos_core.reasoners.select.calibration import CASCADES
from orvos_core.reasoners.select.clues import Clues
from orvos_core.reasoners.select.language.nouns import Phrase
from orvos_core.reasoners.select.naming import Name
from orvos_core.reasoners.select.perception.eyes import Eyes
from orvos_core.reasoners.select.reasoner import SelectReasoner
from orvos_core.tracking.sam2 import Sam2
from test import teaching
from test.photos import CUP, cups_on_gravel

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def track(device, precision):
    config, camera = PROFILES["gpu"].tracker, Camera()
    base = Sam2Base(config.model, config.side_px, Runtime.choose(device, precision))
    sam = Sam2(base, config.memory_frames)
    sighting, memory = sam.start(camera.observe(cups_on_gravel(60), 0), Box(84, 84, 180, 200))
    masks = [sighting.mask]
    for t in range(1, 8):
        frame = camera.observe(cups_on_gravel(60 + 12 * t), t)
        sighting = sam.follow(frame, memory)
        sam.remember(frame, sighting, memory)
        masks.append(sighting.mask)
    return masks


def test_the_tracker_agrees_with_the_cpu():
    expected = track("cpu", "float32")
    assert all(mask.any() for mask in expected)
    for precision in ("float32", "bfloat16"):
        worst = min(map(mask_iou, track("cuda", precision), expected))
        print(f"{precision}: lowest IoU {worst:.4f}")
        assert worst > 0.95


def test_a_checkpoint_agrees_with_the_cpu(checkpoint):
    rgb, masks = teaching.squares(2, 0)
    for query in masks:
        expected = Segmenter.load(checkpoint, "cpu").stream(query).step(rgb, 0)
        result = Segmenter.load(checkpoint, "cuda").stream(query).step(rgb, 0)
        assert result.present, result.reason
        assert mask_iou(result.mask, expected.mask) > 0.9


@pytest.mark.parametrize("backbone", ["smolvlm", "qwen3_vl"])
def test_training_runs_and_resumes(bases, site, tmp_path, backbone):
    settings = {"device": "cuda", "precision": "auto", "gradient_checkpointing": True}
    network = teaching.network_settings(bases, backbone)
    recipe = teaching.recipe_settings(bases, network=network, cache_features=True, **settings)
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
    # accelerate keeps one device for a whole process.
    command = [sys.executable, "-m", "orvos_core.cli", "train", tmp_path / "recipe.yaml"]
    command += ["--data", site, "--out", tmp_path / "out"]
    for step, options in ((3, []), (5, ["--resume", "--steps", "5"])):
        done = subprocess.run([*command, *options], capture_output=True, text=True, timeout=300)
        assert f"at step {step}" in done.stdout, done.stderr


def clues_of_the_cup(device):
    runtime = Runtime.choose(device, "float32")
    sam = Sam2(Sam2Base(TrackerConfig().model, 512, runtime), 2)
    config = SelectConfig(threshold=-10)
    eyes, frame = Eyes.load(config, runtime, sam.outline), Camera().observe(CUP, 0)
    reasoner = SelectReasoner(config, eyes)
    assert reasoner.decide(frame, reasoner.start("the leftmost cup"), lambda: None).referents
    phrase = Phrase.of("something red to drink from")
    clues = Clues(eyes, frame, Box(40, 10, 200, 180), phrase, Name.of(phrase, eyes.judge))
    return {clue: clues[clue] for stages in CASCADES.values() for clue in stages[-1].clues}


def test_select_agrees_with_the_cpu():
    assert clues_of_the_cup("cuda") == pytest.approx(clues_of_the_cup("cpu"), abs=0.1)
