"""`orvos segment` when it is stopped, run again, or given bad input."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
from typer.testing import CliRunner

from harness.bags import write_bag
from harness.fakes import colour_segmenter
from orvos_core import OrvosError, Segmenter
from orvos_core.cli import app
from orvos_core.files import claimed
from orvos_core.tools import recording
from orvos_core.video.sources import open_footage
from test.core.test_recording import RED, assert_readable, messages
from test.core.test_video_files import encode, truncate

_PROCESS = """if True:
    import os, resource, sys
    from orvos_core import Segmenter
    from orvos_core.cli import main
    from orvos_core.tools import recording
    from harness.fakes import colour_segmenter
    Segmenter.load = lambda *_: colour_segmenter()
    write_mask = recording.write_mask
    def write_and_signal(path, mask):
        write_mask(path, mask)
        if path.stem == "00005":
            os.kill(os.getpid(), int(os.environ["SIGNAL"]))
    recording.write_mask = write_and_signal
    try:
        main()
    finally:
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.fixture(autouse=True)
def fake_models(monkeypatch):
    monkeypatch.setattr(Segmenter, "load", lambda *_: colour_segmenter())


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(10):
        PIL.Image.fromarray(RED).save(tmp_path / "in" / f"{number}.png")
    (tmp_path / "in/1.png").write_text("junk")
    return tmp_path / "in"


def arguments(source, out, *more):
    return ["segment", str(source), "--out", str(out), "--query", "red", *more]


def segment(*given):
    return CliRunner().invoke(app, arguments(*given), catch_exceptions=False)


def in_a_process(*given, number=0, prefix=(), **env):
    command = [*prefix, sys.executable, "-c", _PROCESS, *arguments(*given)]
    env = os.environ | env | {"SIGNAL": str(int(number))}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)


def interrupted(monkeypatch, *given, after=4):
    draw, calls = recording.draw, []

    def draw_and_stop(*drawn):
        calls.append(None)
        if len(calls) == after:
            signal.raise_signal(signal.SIGINT)
        return draw(*drawn)

    with monkeypatch.context() as patch:
        patch.setattr(recording, "draw", draw_and_stop)
        assert segment(*given).exit_code == 130


def lines(out):
    return [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]


def contents(out):
    return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def overlay_frames(out):
    return len(list(open_footage(str(out / "overlay.mp4")).frames))


def bag_masks(path):
    return [(t, m.data.tobytes()) for topic, t, m in messages(path) if topic == "/orvos/mask"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_all_readable_and_the_same_command_finishes(tmp_path, number):
    shots = [(RED, 1e9 + t / 10) for t in range(12)]
    bag, out = write_bag(tmp_path / "b", "mcap", {"/image": shots}, "file"), tmp_path / "out"
    (scratch := tmp_path / "scratch").mkdir()
    done = in_a_process(bag, out, number=number, TMPDIR=str(scratch))
    assert_readable(out, least=5)
    if number != signal.SIGKILL:
        assert (done.returncode, done.stderr.strip()) == (128 + number, "")
        assert len(lines(out)) == len(bag_masks(out / "bag")) == overlay_frames(out) == 6
        assert not list(scratch.iterdir())
    assert "red: 12 PRESENT" in segment(bag, out).stdout
    segment(bag, tmp_path / "whole")
    assert bag_masks(out / "bag") == bag_masks(tmp_path / "whole/bag")
    assert [line["frame"] for line in lines(out)] == list(range(overlay_frames(out)))
    assert sorted(os.listdir(out)) == sorted(os.listdir(tmp_path / "whole"))  # noqa: PTH208


def test_nohup_is_respected(folder, tmp_path):
    done = in_a_process(folder, tmp_path / "out", number=signal.SIGHUP, prefix=["nohup"])
    assert (done.returncode, len(lines(tmp_path / "out"))) == (0, 9)


def test_a_bad_image_is_skipped_recorded_and_counted(folder, tmp_path):
    done = segment(folder, tmp_path / "out")
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "Skipped 1 unreadable image")
    assert [line["file"] for line in lines(tmp_path / "out")][:3] == ["0.png", "2.png", "3.png"]
    (skip,) = json.loads((tmp_path / "out/segment.json").read_text())["skipped"]
    assert skip == {"file": "1.png", "reason": f"{folder}/1.png is not a readable image"}


def test_resuming_redoes_nothing_and_reuses_no_id(folder, tmp_path, monkeypatch):
    given = folder, (out := tmp_path / "out"), "--query", "green"
    interrupted(monkeypatch, *given)
    before = contents(out)
    interrupted(monkeypatch, *given, after=2)
    assert contents(out) == before
    with (out / "results.jsonl").open("a") as file:
        file.write(json.dumps(lines(out)[0] | {"frame": 4}) + '\n{"frame": 4, "sta')
    monkeypatch.setattr(Segmenter, "load", lambda *_: segmenter)
    segmenter = colour_segmenter()
    assert segment(*given).stdout.startswith("Resuming at frame 4\nred: 9 PRESENT\ngreen: 9 ABSENT")
    assert segmenter.models.reasoner.stamps[0] == 0.5
    assert (out / "results.jsonl").read_bytes().startswith(before[out / "results.jsonl"])
    assert [line["instances"][0]["id"] for line in lines(out)[::2]] == [1] * 4 + [2] * 5
    assert overlay_frames(out) == 9


@pytest.mark.parametrize("change", ["queries", "fps", "live", "input", "model", "finished"])
def test_another_run_or_a_finished_one_is_never_overwritten(folder, tmp_path, monkeypatch, change):
    interrupted(monkeypatch, folder, out := tmp_path / "out")
    if change == "input":
        PIL.Image.fromarray(RED[::-1]).save(folder / "0.png")
    elif change == "model":
        monkeypatch.setattr(Segmenter, "settings", {"profile": "another"})
    elif change == "finished":
        segment(folder, out)
    more = {"queries": ["--query", "green"], "fps": ["--fps", "3"], "live": ["--live"]}
    before = contents(out)
    with pytest.raises(OrvosError, match="already holds results") as raised:
        segment(folder, out, *more.get(change, []))
    assert change == "finished" or f"settings ({change})" in str(raised.value)
    assert contents(out) == before


@pytest.mark.parametrize("command", [["demo"], ["segment", "0", "--query", "red"]])
def test_a_second_run_at_once_is_refused(tmp_path, command):
    with claimed(tmp_path), pytest.raises(OrvosError, match="another run is writing"):
        CliRunner().invoke(app, [*command, "--out", str(tmp_path)], catch_exceptions=False)


def test_a_truncated_video_is_done_as_far_as_it_goes_and_exits_1(tmp_path):
    done = segment(truncate(encode(tmp_path / "a.mkv")), tmp_path / "out")
    assert done.exit_code == 1
    assert f"{len(lines(tmp_path / 'out'))} frames were read; the last" in done.stderr


def test_label_reads_the_same_inputs(folder, tmp_path):
    grey = np.tile(np.arange(256, dtype=np.uint16), (8, 1))
    bag = write_bag(tmp_path / "b", "mcap", {"/ir": [(grey, 5, "16UC1")]})
    inputs = map(str, [folder / "*.png", bag, truncate(encode(tmp_path / "a.mkv"))])
    options = ["--query", "red", "--encoding", "mono16", "--out", str(tmp_path / "set")]
    done = CliRunner().invoke(app, ["label", *inputs, *options], catch_exceptions=False)
    assert (done.exit_code, "Skipped 1 unreadable image" in done.stdout) == (1, True)
    assert "a.mkv is truncated" in done.stderr
    videos = json.loads((tmp_path / "set/meta_expressions.json").read_text())["videos"]
    assert [len(video["frames"]) for video in videos.values()][:2] == [9, 1]


def test_a_108_megapixel_photo_goes_through_in_little_memory(tmp_path):
    photo = PIL.Image.new("P", (12_000, 9_000))
    photo.putpalette([90, 90, 90, 255, 0, 0])
    photo.paste(1, (2000, 2000, 8000, 7000))
    photo.save(tmp_path / "a.png", compress_level=1)
    done = in_a_process(tmp_path / "a.png", out := tmp_path / "out")
    assert (done.returncode, done.stderr) == (0, "")
    assert lines(out)[0]["instances"][0]["box"] == [2000, 2000, 8000, 7000]
    assert next(open_footage(str(out / "overlay.mp4")).frames)[0].shape == (3072, 4096, 3)
    assert int(done.stdout.split()[-1]) < 3_000_000  # Kilobytes.
