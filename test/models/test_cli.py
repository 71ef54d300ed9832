"""The `orvos` command as a process, with the real models."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from harness.bags import write_bag
from orvos_core.datasets import open_dataset
from orvos_core.tools.training.recipe import read_recipe
from orvos_core.video.sources import open_footage
from test.photos import CAT, CUP


@pytest.fixture
def orvos(tmp_path):
    (tmp_path / "frames").mkdir()
    for i, rgb in enumerate([CUP, CAT]):
        PIL.Image.fromarray(rgb[:, :231]).save(tmp_path / "frames" / f"{i}.png")

    def run(*arguments, **env):
        command = [sys.executable, "-m", "orvos_core.cli", *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True, timeout=300
        )

    return run


def assert_one_line(done, cause):
    assert done.returncode == 2, done.stderr
    (line,) = done.stderr.splitlines()
    assert cause in line


def test_segment_writes_masks_lines_and_an_overlay(orvos, tmp_path):
    done = orvos(
        "segment",
        "frames",
        "--query",
        "the cat",
        "--query",
        "the cup",
        "--out",
        "o",
        "--model",
        "cpu",
    )
    assert done.returncode == 0, done.stderr
    lines = [json.loads(line) for line in (tmp_path / "o/results.jsonl").read_text().splitlines()]
    assert [(line["frame"], line["query"], line["state"]) for line in lines] == [
        (0, "the cat", "ABSENT"),
        (0, "the cup", "PRESENT"),
        (1, "the cat", "PRESENT"),
        (1, "the cup", "ABSENT"),
    ]
    keys = (
        "frame stamp_s query reading present score state reason source instances rivals file page"
    )
    assert " ".join(lines[1]) == keys
    assert (lines[0]["reading"], lines[0]["reason"]) == ("[cat]", "no cat in view")
    mask = np.asarray(PIL.Image.open(tmp_path / "o/masks/1/00000.png"))
    assert (mask.shape, set(np.unique(mask))) == ((240, 231), {0, 255})
    assert np.count_nonzero(mask) == lines[1]["instances"][0]["area"]
    assert len(list(open_footage(str(tmp_path / "o/overlay.mp4")).frames)) == 2
    assert_one_line(orvos("segment", "frames", "--query", "x", "--out", "o"), "already holds")


def test_explain_lists_each_condition_and_draws_it(orvos, tmp_path):
    asked = "explain", "frames/0.png", "--query"
    done = orvos(*asked, "the green cup")
    assert done.returncode == 0, done.stderr
    reading, state, best, *_ = done.stdout.splitlines()
    assert (reading, state) == ("Reading: [green cup]", "ABSENT: 1 cup, and it is not green")
    assert re.match(r"#\d+ ruled out: cup [01]\.\d\d, green 0\.\d\d \(no\)", best)
    with PIL.Image.open(tmp_path / "explain-1.png") as picture:
        assert picture.height > picture.width
    assert_one_line(orvos(*asked, "the cup", "--out", "frames/0.png"), "new .png")
    assert_one_line(orvos(*asked, "the cup", "--depth", "frames/1.png"), "go together")
    assert_one_line(orvos(*asked, "the cup that fell"), "fell")


def test_eval_runs_a_clip_and_rescoring_agrees(orvos, data, tmp_path):
    meta = json.loads((data / "davis/meta_expressions.json").read_text())
    meta["videos"] = {"cows": meta["videos"]["cows"] | {"frames": ["00000", "00001"]}}
    (tmp_path / "set").mkdir()
    (tmp_path / "set/meta_expressions.json").write_text(json.dumps(meta))
    for folder in ("JPEGImages", "Annotations"):
        (tmp_path / "set" / folder).symlink_to(data / "davis" / folder)
    assert orvos("eval", "set", "--out", "a", "--model", "cpu").returncode == 0
    assert (
        orvos("eval", "set", "--out", "b", "--predictions", "a", "--videos", "cows").returncode == 0
    )
    first, second = (json.loads((tmp_path / out / "report.json").read_text()) for out in "ab")
    assert first == second
    assert first["overall"]["target_frames"]["J&F"] > 0.8


def test_a_bag_is_labelled_and_trains_the_real_models(orvos, tmp_path):
    shots = [(CUP[:, :231], 1e9), (CUP[:, :231], 1e9 + 0.25)]
    bag = write_bag(tmp_path / "run", "mcap", {"/head": shots, "/wrist": shots})
    label = ["label", bag, "--query", "the cup", "--out", "set", "--model", "cpu"]
    assert_one_line(orvos(*label), "/head, /wrist")
    assert "model-labelled" in orvos(*label, "--topic", "/head").stdout
    assert open_dataset(tmp_path / "set").truth("run-000", "0", "00001").mean() > 0.1

    recipe = Path(__file__).parents[2] / "config/train/cpu.yaml"
    assert read_recipe(Path("cpu")) == read_recipe(recipe)
    done = orvos("train", recipe, "--data", "set", "--out", "taught", "--steps", 1)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "taught/weights.safetensors").stat().st_size < 30e6
    queries = ["--query", "the cup", "--query", "the cat"]
    done = orvos("segment", bag, "--topic", "wrist", *queries, "--model", "taught", "--out", "o")
    assert done.returncode == 0, done.stderr
    assert 'the cat: 2 UNSUPPORTED (this checkpoint was taught only "the cup")' in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["segment", "nope.mp4", "--query", "cat"], "no such file or folder: nope.mp4"),
        (["segment", "junk.mp4", "--query", "cat"], "junk.mp4 is not a readable video"),
        (["segment", "junk.png", "--query", "cat"], "junk.png is not a readable image"),
        (["segment", "frames", "--query", " "], "the query is empty"),
        (["segment", "frames"], "--query"),
        (["segment", "frames", "--query", "cat", "--fps", "0"], "above 0"),
        (["segment", "frames", "--query", "cat", "--model", "tpu"], "'tpu' is not"),
        (["segment", "frames", "--query", "cat", "--model", "frames"], "is not a checkpoint"),
        (["label", "frames", "nope.mp4", "--query", "cat"], "no such file or folder: nope.mp4"),
        (["label", "0", "--query", "cat"], "no such file or folder: 0"),
        (["train", "nope.yaml", "--data", "frames"], "cannot read the recipe nope.yaml"),
        (["eval", "frames"], "has no meta_expressions.json"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(orvos, tmp_path, arguments, cause):
    for name in ("junk.mp4", "junk.png"):
        (tmp_path / name).write_text("junk")
    assert_one_line(orvos(*arguments, "--out", "o"), cause)
    assert not (tmp_path / "o").exists()


def test_doctor_finds_the_models_on_disk(orvos):
    done = orvos("doctor", "--model", "cpu", AMENT_PREFIX_PATH="", CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, "select needs is on disk" in done.stdout) == (0, True), done.stdout


def test_a_failed_download_gets_one_line(orvos, tmp_path):
    class Refuse(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refuse) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{hub.server_port}"
        done = orvos(
            "demo",
            HF_ENDPOINT=endpoint,
            HF_HOME=str(tmp_path),
            HF_HUB_CACHE=str(tmp_path),
            HF_HUB_OFFLINE="0",
        )
        hub.shutdown()
    assert_one_line(done, "facebook/sam2.1-hiera-tiny is not a folder, and cannot be downloaded")


def test_bench_gives_the_ages_and_the_memory_and_imports_no_transformers(orvos, segmenter):
    done = orvos(
        "bench", "--seconds", 12, "--size", "320x240", "--json", PYTHONPROFILEIMPORTTIME="1"
    )
    figures = json.loads(done.stdout)
    assert (done.returncode, figures["runtime"]) == (0, segmenter.runtime)
    assert 0 < figures["median_tracked_age_s"] < figures["median_reasoned_age_s"]
    assert figures["present_share"] > 0 < figures["peak_memory_gb"]
    assert (" transformers\n" in done.stderr) != segmenter.runtime.endswith("int8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--help"], "bench"),
        (["eval", "set", "--out", "out", "--slowdown", "2"], "needs --live"),
        (["segment", "frames", "--query", " ", "--out", "out"], "the query is empty"),
        (["bench", "--size", "big"], "like 640x480"),
        (["bench", "frames"], "give --query"),
    ],
)
def test_help_and_bad_arguments_wait_for_no_large_library(orvos, arguments, cause):
    done = orvos(*arguments, PYTHONPROFILEIMPORTTIME="1")
    assert cause in done.stdout + done.stderr
    assert not {"numpy", "scipy", "torch"} & set(done.stderr.split())
