"""`orvos eval --live`, with fakes to force the timing."""

import json
import time

import PIL.Image
import pytest
from typer.testing import CliRunner

from harness.fakes import colour_segmenter, mask_of, scene
from orvos_core import OrvosError, Segmenter
from orvos_core.cli import app
from orvos_core.datasets import open_dataset
from orvos_core.datasets.refer import META_FILE, mask_path
from orvos_core.reasoners import Answer
from orvos_core.tools.evaluation import live
from orvos_core.tools.evaluation.faults import read_faults
from orvos_core.tools.evaluation.run import predict
from orvos_core.video.images import read_labels, write_mask

FRAMES, FPS = 6, 20
VIEWS = [scene((240, 120), red=(80, 40, 120, 80))[:, 3 * t : 3 * t + 160] for t in range(FRAMES)]


@pytest.fixture
def clip(tmp_path):
    names = [str(t) for t in range(FRAMES)]
    video = {"fps": FPS, "frames": names, "expressions": {"0": {"exp": "red"}}}
    (tmp_path / "set/JPEGImages/pan").mkdir(parents=True)
    (tmp_path / "set" / META_FILE).write_text(json.dumps({"videos": {"pan": video}}))
    for name, rgb in zip(names, VIEWS, strict=True):
        # Lossless, whatever its name, so that the colours stay pure.
        PIL.Image.fromarray(rgb).save(tmp_path / f"set/JPEGImages/pan/{name}.jpg", "PNG")
        write_mask(mask_path(tmp_path / "set", "pan", "0", name), mask_of(rgb, "red"))
    return tmp_path / "set"


def test_frame_0_waits_for_the_answer_and_the_rest_keep_to_the_clock(clip, tmp_path, monkeypatch):
    segmenter = colour_segmenter()
    segmenter.models.reasoner.delay_s = 0.5
    monkeypatch.setattr(Segmenter, "load", lambda *_: segmenter)
    arguments = ["eval", str(clip), "--out", str(tmp_path / "out"), "--live", "--slowdown", "2"]
    began = time.monotonic()
    assert "median wait" in CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    took_s = time.monotonic() - began
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert 0.5 <= report["live"]["wait_s"]["pan"] <= took_s - 2 * (FRAMES - 1) / FPS
    assert report["live"]["median_reasoned_age_s"] >= 0.5
    assert report["overall"]["all_frames"]["J"] > 0.9

    segmenter.models.reasoner.error = RuntimeError("a finished clip is not played again")
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert json.loads((tmp_path / "out/report.json").read_text()) == report
    with pytest.raises(OrvosError, match="other model settings"):
        list(predict(segmenter, open_dataset(clip), tmp_path / "out"))


def test_what_was_published_is_scored_even_if_it_is_stale(clip, tmp_path):
    segmenter = colour_segmenter(max_reasoned_age_s=0.001, reason_period_s=0)
    segmenter.models.reasoner.delay_s = 0.3
    names = list(predict(segmenter, open_dataset(clip), tmp_path / "out", slowdown=1))
    assert len(names) == FRAMES
    shown = [read_labels(mask_path(tmp_path / "out", "pan", "0", n)).any() for n in names]
    assert shown == [True] + [False] * (FRAMES - 1)  # The first is held still until it is answered.


def test_a_failing_tracker_is_recorded_and_the_clip_plays_on(clip, tmp_path):
    segmenter = colour_segmenter()
    segmenter.models.sam.error = RuntimeError("out of memory")
    list(predict(segmenter, open_dataset(clip), tmp_path / "out", slowdown=1))
    fault = read_faults(tmp_path / "out", "pan")["0"]
    assert (fault.kind, fault.frames) == ("failed", list(range(FRAMES)))
    assert "out of memory" in fault.reason


def test_a_query_that_is_never_answered_has_failed(clip, tmp_path, monkeypatch):
    monkeypatch.setattr(live, "_MAX_WAIT_S", 0)
    segmenter = colour_segmenter()
    segmenter.models.reasoner.decide = lambda *_: Answer(undecided=True)
    list(predict(segmenter, open_dataset(clip), tmp_path / "out", slowdown=1))
    fault = read_faults(tmp_path / "out", "pan")["0"]
    assert (fault.reason, fault.frames) == ("no answer came in 0 s", list(range(FRAMES)))


@pytest.mark.parametrize("options", [["--slowdown", "4"], ["--live", "--baseline", "once"]])
def test_options_that_do_not_go_together_are_refused(clip, tmp_path, options):
    done = CliRunner().invoke(app, ["eval", str(clip), "--out", str(tmp_path / "out"), *options])
    assert "--live" in str(done.exception)
    assert not (tmp_path / "out").exists()
