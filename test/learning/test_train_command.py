"""`orvos train` as a process."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from harness.fakes import wait_for
from harness.teaching import recipe_settings, train
from orvos_core.datasets.refer import image_path
from orvos_core.paper.checkpoint import WEIGHTS

ORVOS = ["-m", "orvos_core.cli"]
ENV = os.environ | {"OMP_NUM_THREADS": "1"}


@pytest.fixture
def arguments(bases, site, tmp_path):
    def arguments(out, data=site, **changes):
        recipe = tmp_path / f"{out}.yaml"
        recipe.write_text(json.dumps(recipe_settings(bases, **changes)))
        return [*ORVOS, "train", recipe, "--data", data, "--out", tmp_path / out]

    return arguments


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=ENV, capture_output=True, text=True, timeout=300)


def test_a_killed_and_resumed_run_matches_an_unbroken_one(arguments, tmp_path):
    settings = {"steps": 30, "save_every": 2, "cache_features": True}
    assert python(*arguments("unbroken", **settings)).returncode == 0
    command = arguments("killed", **settings)
    with subprocess.Popen([sys.executable, *command], env=ENV) as process:
        wait_for((tmp_path / "killed" / WEIGHTS).exists, 200)
        process.kill()
    expected = (tmp_path / "unbroken" / WEIGHTS).read_bytes()
    assert (tmp_path / "killed" / WEIGHTS).read_bytes() != expected
    done = python(*command, "--resume")
    assert "at step 30" in done.stdout, done.stderr
    assert (tmp_path / "killed" / WEIGHTS).read_bytes() == expected


def test_two_processes_match_one_at_the_same_total_batch(arguments, bases, site, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # --multi_gpu is accelerate's way to start several processes without MPI, on CPUs too.
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2]
    shared = {"accumulation": 2, "gradient_checkpointing": True, "cache_features": True}
    done = python(*launch, "--main_process_port", port, *arguments("two", batch_clips=1, **shared))
    assert done.stdout.count("Wrote") == 1, done.stderr
    train(tmp_path / "one", site, recipe_settings(bases, batch_clips=4))
    train(tmp_path / "half", site, recipe_settings(bases, batch_clips=2))

    def weights(run):
        named = load_file(tmp_path / run / WEIGHTS).items()
        return torch.cat([w.flatten() for name, w in named if not name.startswith("limits.")])

    # Adam magnifies rounding where a gradient is nearly zero, so compare the mean.
    error, effect = ((weights(run) - weights("one")).abs().mean() for run in ("two", "half"))
    assert error < effect / 100


def test_a_broken_dataset_is_named_before_anything_is_written(arguments, site, tmp_path):
    broken = shutil.copytree(site, tmp_path / "broken")
    image = image_path(broken, "v5", "3")
    image.write_bytes(image.read_bytes()[:300])
    done = python(*arguments("out"), broken)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert str(image) in line
    assert not (tmp_path / "out").exists()


def test_eval_takes_a_checkpoint(checkpoint, site, tmp_path):
    options = ["--model", checkpoint, "--videos", "v1,v2", "--out", tmp_path]
    done = python(*ORVOS, "eval", site, *options)
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["labels"] == "model-labelled"
    assert report["overall"]["target_frames"]["J"] > 0.6
    assert report["overall"]["empty_frames"]["left_empty"] == 1
