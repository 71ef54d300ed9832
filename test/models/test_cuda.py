"""The tracker, training and the `learned` reasoner on a GPU, against the CPU."""

import itertools
import json
import subprocess
import sys
from pathlib import Path
from unittest.mock import ANY

import pytest
import torch

from harness import teaching, tiny
from orvos_core import Camera, Segmenter
from orvos_core.config.profiles import PROFILES, TrackerConfig
from orvos_core.config.select import SelectConfig
from orvos_core.paper.backbones import load_backbone
from orvos_core.perception.models import PerceptionModels
from orvos_core.query import gate
from orvos_core.query.program import Describe, Program
from orvos_core.reasoners import Context
from orvos_core.reasoners.select.reasoner import SelectReasoner
from orvos_core.reasoners.select.search import Search
from orvos_core.runtime.device import Runtime
from orvos_core.tracking.sam2.encoder import Sam2Base
from orvos_core.tracking.sam2.model import Sam2
from orvos_core.tracking.scene import SceneTracker
from orvos_core.types.geometry import Box, mask_iou
from test.photos import CUP, cups_on_gravel

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def tracker(device, precision, compiled=False):
    config, runtime = PROFILES["gpu"].tracker, Runtime.choose(device, precision, compiled=compiled)
    return Sam2(Sam2Base(config.model, config.side_px, runtime), config)


def track(sam):
    camera = Camera()
    prediction, memory = sam.start(camera.observe(cups_on_gravel(60), 0), Box(84, 84, 180, 200))
    logits = [prediction.logits]
    for t in range(1, 4):
        frame = camera.observe(cups_on_gravel(60 + 12 * t), t)
        prediction = sam.follow(frame, memory)
        memory = sam.remember(frame, prediction, memory)
        logits.append(prediction.logits)
    return torch.cat(logits).cpu()


def test_the_tracker_agrees_with_the_cpu():
    expected = track(tracker("cpu", "float32"))
    for options in (("float32", False), ("bfloat16", False), ("bfloat16", True)):
        error = (track(tracker("cuda", *options)) - expected).abs().mean() / expected.abs().mean()
        print(f"{options}: the mask logits differ by {error:.2%}")
        assert error < 0.1


def test_a_tracker_step_waits_for_the_gpu_only_for_its_mask():
    sam, camera = tracker("cuda", "bfloat16"), Camera()
    _, memory = sam.start(camera.observe(cups_on_gravel(60), 0), Box(84, 84, 180, 200))
    frame = camera.observe(cups_on_gravel(72), 1)
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with pytest.warns(UserWarning, match="synchroniz") as waits:
            sam.remember(frame, sam.follow(frame, memory), memory)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert [(Path(wait.filename).name, wait.lineno) for wait in waits] == [("sam2.py", ANY)]


@pytest.mark.parametrize("backbone", ["smolvlm", "qwen3_vl"])
@torch.inference_mode()
def test_replayed_steps_agree_with_the_cpu(bases, backbone):
    def hidden_states(runtime):
        model, states = load_backbone(bases[backbone], tiny.SIDE, runtime), []
        for seed, query in enumerate(["the red one", "the green one", "the red one", "red"]):
            frame = model.see(teaching.squares(seed, 0)[0])
            states.append(model(model.prefix([query]), frame, frame).cpu())
        return torch.stack(states)

    replayed = hidden_states(Runtime.choose("cuda", "float32", compiled=True))
    assert torch.allclose(replayed, hidden_states(Runtime.choose("cpu", "float32")), atol=0.02)


def test_a_checkpoint_agrees_with_the_cpu(checkpoint, tmp_path):
    plain = tmp_path / "plain.yaml"
    plain.write_text(json.dumps({"checkpoint": str(checkpoint), "compile": False}))
    rgb, masks = teaching.squares(2, 0)
    for query in masks:
        expected = Segmenter.load(plain, "cpu").stream(query).step(rgb, 0)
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


def features_of_the_cup(device):
    runtime = Runtime.choose(device, "float32")
    sam = Sam2(Sam2Base(TrackerConfig().model, 512, runtime), TrackerConfig())
    config = SelectConfig(threshold=-10)
    models, frame = PerceptionModels.load(config, runtime, sam), Camera().observe(CUP, 0)
    wanted = Describe(looks=("red",), purpose="to drink from")
    ids = itertools.count(1)
    context = Context(
        SceneTracker(SelectReasoner(config, models).detect, config, ids).update(frame)
    )
    search = Search(Program(target=wanted), models, config, ids)
    assert search.select(frame, context, lambda: None).chosen
    scene, inspector = search.look(frame, context, lambda: None)
    cup = max(scene.objects, key=lambda one: one.box.iou(Box(40, 10, 200, 180)))
    names = {n for stages in gate.FEATURES.values() for some in stages.values() for n in some}
    return {
        name: inspector.feature(name, wanted, cup) for name in names - {"traits_lag", gate.BEFORE}
    }


def test_select_agrees_with_the_cpu():
    assert features_of_the_cup("cuda") == pytest.approx(features_of_the_cup("cpu"), abs=0.1)
