"""`orvos eval TRIALS.jsonl`, with fakes that see pure colours as objects."""

import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from typer.testing import CliRunner

from harness.fakes import colour_segmenter, scene
from orvos_core import OrvosError, Segmenter
from orvos_core.cli import app
from orvos_core.reasoners import Answer

RED = [40, 30, 80, 60]
INSIDE, OUTSIDE = [0.375, 0.375], [0.9, 0.9]
INTRINSICS = [100, 100, 80, 60]
PLAIN = {"kind": "plain", "input": "photo.png", "query": "red"}
BOXED = PLAIN | {"box": RED}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("set/clip", "set/clip-depth", "set/unpadded", "set/empty"):
        Path(folder).mkdir(parents=True)
    PIL.Image.fromarray(scene(red=RED)).save("set/photo.png")
    PIL.Image.fromarray(np.ones((60, 80), np.uint16)).save("set/small-depth.png")
    for t in range(3):
        rgb = scene(red=(20 * t, 30, 20 * t + 40, 60))
        PIL.Image.fromarray(rgb).save(f"set/clip/{t}.png")
        PIL.Image.fromarray(rgb).save(f"set/unpadded/{t + 8}.png")
        millimetres = np.full((120, 160), 1500 + t, np.uint16)
        PIL.Image.fromarray(millimetres).save(f"set/clip-depth/{t}.png")
    Path("set/clip/notes.txt").write_text("not a frame")


@pytest.fixture
def reasoner(monkeypatch):
    segmenter = colour_segmenter(reason_period_s=0)
    monkeypatch.setattr(Segmenter, "load", lambda *_: segmenter)
    return segmenter.models.reasoner


@pytest.fixture
def no_model(monkeypatch):
    monkeypatch.setattr(Segmenter, "load", lambda *_: pytest.fail("a model was loaded"))


def run(trials, *options, path="set/trials.jsonl"):
    lines = (t if isinstance(t, bytes) else json.dumps(t).encode() for t in trials)
    Path(path).write_bytes(b"\n".join(lines))
    arguments = ["eval", path, "--out", "out", *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def report():
    return json.loads(Path("out/trials.json").read_text())


@pytest.mark.parametrize(
    ("trial", "outcome"),
    [
        ({"box": RED}, "right"),
        ({"box": [40, 30, 120, 60]}, "right"),
        ({"box": [40, 30, 121, 60]}, "wrong"),
        ({"on": [INSIDE], "off": [OUTSIDE]}, "right"),
        ({"on": [[81.5 / 160, 0.375]]}, "right"),
        ({"on": [[82.5 / 160, 0.375]]}, "wrong"),
        ({"on": [INSIDE], "off": [[38.5 / 160, 0.375]]}, "wrong"),
        ({"on": [INSIDE], "off": [[0, 0], [1, 1]]}, "right"),
        ({"on": [INSIDE, OUTSIDE]}, "wrong"),
        ({"on": [INSIDE, OUTSIDE], "share_on": 0.5}, "right"),
        ({"on": [INSIDE], "max_area": 0.06}, "wrong"),
        ({"absent": True}, "wrong"),
        ({"query": "green", "absent": True}, "right"),
        ({"query": "green", "box": RED}, "missed"),
        ({"query": "a unicorn", "absent": True}, "refused"),
        ({"query": "red " * 200, "box": RED}, "refused"),
    ],
)
def test_the_outcome_and_an_overlay_unless_it_is_right(reasoner, trial, outcome):
    assert run([PLAIN | trial]).exit_code == 0
    (entry,) = report()["trials"]
    assert entry["outcome"] == outcome
    assert entry["reason"] or outcome != "refused"
    overlays = [path.relative_to("out").as_posix() for path in Path("out").rglob("*.jpg")]
    assert overlays == ([] if outcome == "right" else [entry["overlay"]])


def test_the_report_is_by_kind_and_in_the_order_of_the_file(reasoner):
    reasoner.delay_s = 0.02
    clip = BOXED | {"kind": "[clip]", "input": "clip", "note": "mine"}
    done = run([BOXED, clip, BOXED | {"query": "green"}])
    saved = report()
    assert saved["version"] == 1
    shares = {"right": 0.5, "wrong": 0, "missed": 0.5, "refused": 0}
    assert saved["kinds"]["plain"] == {"trials": 2, "errors": 0, **shares}
    assert saved["overall"]["right"] == pytest.approx(2 / 3)
    assert [entry["line"] for entry in saved["trials"]] == [1, 2, 3]
    entry = saved["trials"][1]
    assert (entry["trial"], entry["score"], entry["state"]) == (clip, 0.9, "PRESENT")
    assert entry["seconds"] >= 0.06
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["[clip]", "1", "1.000", "0.000", "0.000", "0.000"] in rows


def test_the_report_says_how_the_query_was_read(reasoner):
    reasoner.decide = lambda *_: Answer(reading="a red thing")
    run([BOXED])
    assert report()["trials"][0]["reading"] == "a red thing"


def test_a_folder_is_played_once_with_its_depth_and_the_last_frame_is_scored(reasoner):
    frames, decide = [], reasoner.decide
    reasoner.decide = lambda frame, *rest: frames.append(frame) or decide(frame, *rest)
    clip = {"input": "clip", "period_s": 0.2, "depth": "clip-depth", "intrinsics": INTRINSICS}
    run([BOXED | clip, BOXED | clip | {"box": [0, 30, 40, 60]}])
    assert [entry["outcome"] for entry in report()["trials"]] == ["right", "wrong"]
    assert frames[::2] == frames[1::2]
    seen = [(frame.stamp_s, frame.depth().metres[0, 0]) for frame in frames[::2]]
    np.testing.assert_allclose(seen, [(0, 1.5), (0.2, 1.501), (0.4, 1.502)], atol=1e-6)
    assert list(frames[0].depth().intrinsics) == INTRINSICS


@pytest.mark.parametrize(("decided_s", "outcome"), [(0.5, "right"), (0.6, "missed")])
def test_only_an_undecided_query_gets_a_second_look(reasoner, decided_s, outcome):
    decide = reasoner.decide

    def slow_on_green(frame, state, *rest):
        answer = decide(frame, state, *rest)
        is_early = state.query == "green" and frame.stamp_s < decided_s
        return Answer(undecided=True) if is_early else answer

    reasoner.decide = slow_on_green
    run([BOXED, PLAIN | {"query": "green", "absent": True}])
    assert [state.stamps for state in reasoner.states] == [[0], [0, 0.5]]
    assert [entry["outcome"] for entry in report()["trials"]] == ["right", outcome]


@pytest.mark.parametrize(("source", "outcome"), [("photo.png", "missed"), ("clip", "right")])
def test_a_failing_model_is_reported_even_if_it_recovers(reasoner, source, outcome):
    decide = reasoner.decide

    def fail_at_first(frame, *rest):
        reasoner.error = None if frame.index else RuntimeError("out of memory")
        return decide(frame, *rest)

    reasoner.decide = fail_at_first
    done = run([BOXED | {"input": source}])
    assert done.exit_code == 1
    assert "errors" in done.stdout
    assert "1 of 1 trials, first on line 1: RuntimeError: out of memory" in done.stderr
    assert report()["overall"]["errors"] == 1
    assert report()["trials"][0]["outcome"] == outcome


def test_root_kinds_and_a_file_from_windows(reasoner):
    line = json.dumps(BOXED).encode() + b"\r"
    other = BOXED | {"kind": "other", "input": "not here.png"}
    trials = [b"\xef\xbb\xbf" + line, b" \r", other, line, b""]
    run(trials, "--root", "set", "--kinds", "plain", path="mine.jsonl")
    assert [(e["line"], e["outcome"]) for e in report()["trials"]] == [(1, "right"), (4, "right")]


@pytest.mark.parametrize(
    ("trial", "cause"),
    [
        (b'{"kind": ', "Invalid JSON"),
        (b'{"kind": "caf\xe9"}', "Invalid JSON"),
        ([1], "Input should be an object"),
        (PLAIN, "give exactly one of box, on and absent"),
        (BOXED | {"absent": True}, "give exactly one"),
        (BOXED | {"query": " "}, "query: must not be empty"),
        (BOXED | {"box": [80, 30, 40, 60]}, "x0 < x1"),
        (BOXED | {"box": [0, 0, float("nan"), 1]}, "box.2"),
        (BOXED | {"off": [OUTSIDE]}, "not with box"),
        (PLAIN | {"on": [[60, 45]]}, "on.0.0: .* less than or equal to 1"),
        (PLAIN | {"on": [INSIDE], "maxarea": 0.1}, "did you mean 'max_area'"),
        (BOXED | {"period_s": -1}, "period_s"),
        (BOXED | {"input": "gone.png"}, "no such file or folder: set/gone.png"),
        (BOXED | {"input": "clip/notes.txt"}, "not a readable image"),
        (BOXED | {"input": "empty"}, "holds no images"),
        (BOXED | {"input": "unpadded"}, "pad their numbers"),
        (BOXED | {"depth": "small-depth.png"}, "needs intrinsics"),
        (BOXED | {"depth": "small-depth.png", "intrinsics": INTRINSICS}, "the frame's shape"),
        (BOXED | {"depth": "photo.png", "intrinsics": INTRINSICS}, "not a depth image"),
        (BOXED | {"depth": "clip-depth", "intrinsics": INTRINSICS}, "depth has 3"),
        (BOXED | {"depth": "clip-depth/0.png", "intrinsics": [0, 0, 1, 1]}, "focal lengths"),
    ],
)
def test_a_bad_trial_is_named_before_a_model_loads(no_model, trial, cause):
    with pytest.raises(OrvosError, match=rf"^set/trials.jsonl, line 3: .*{cause}.*\Z"):
        run([BOXED, b"", trial])
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("trials", "options", "cause"),
    [
        ([b""], [], "holds no trials"),
        ([BOXED], ["--kinds", "plain,odd"], "no kind odd; it has plain"),
        ([BOXED], ["--live"], "trials take no"),
        ([BOXED], ["--slowdown", "2"], "trials take no"),
        ([BOXED], ["--videos", "a"], "trials take no"),
        ([BOXED], ["--baseline", "once"], "trials take no"),
        ([BOXED], ["--predictions", "set"], "trials take no"),
    ],
)
def test_a_command_that_makes_no_sense_is_refused(no_model, trials, options, cause):
    with pytest.raises(OrvosError, match=cause):
        run(trials, *options)


@pytest.mark.parametrize("option", ["--root", "--kinds"])
def test_a_labelled_set_takes_no_option_of_trials(no_model, option):
    with pytest.raises(OrvosError, match=r"for a \.jsonl file"):
        run([], option, "set", path="set/meta_expressions.json")


def test_earlier_results_are_kept(reasoner):
    run([BOXED])
    before = report()
    with pytest.raises(OrvosError, match="already holds results"):
        run([BOXED, BOXED])
    assert report() == before
