import json
import re
import shutil
import sys

import numpy as np
import PIL.Image
import pytest

from harness.fakes import ColourReasoner, colour_segmenter, mask_of, scene
from orvos_core import OrvosError, Segmenter
from orvos_core.cli import evaluate, main
from orvos_core.datasets import open_dataset
from orvos_core.datasets.refer import mask_path
from orvos_core.files import claimed
from orvos_core.tools.evaluation.baselines import Baseline
from orvos_core.tools.evaluation.page import MAX_ROWS
from orvos_core.tools.evaluation.report import write_report
from orvos_core.tools.evaluation.run import predict
from orvos_core.tools.evaluation.scores import build_report, score_queries
from orvos_core.video.images import write_mask

IMAGES = [scene(red=(9, 9, 40, 40), green=(60, 60, 90, 90)), scene(red=(9, 9, 40, 40))]
EXPRESSIONS = {"0": {"exp": "red", "category": "<b>"}, "1": {"exp": "green", "obj_id": "2"}}


def write_meta(root, names=("a", "b"), expressions=EXPRESSIONS, **header):
    videos = {name: {"frames": ["0", "1"], "expressions": expressions} for name in names}
    (root / "meta_expressions.json").write_text(
        json.dumps(header | {"videos": videos}), "utf-8-sig"
    )


@pytest.fixture
def root(tmp_path):
    """Expression 0 has its own masks; expression 1 is object 2 of a palette image."""
    root = tmp_path / "set"
    for name in "ab":
        (root / "JPEGImages" / name).mkdir(parents=True)
        for i, rgb in enumerate(IMAGES):
            PIL.Image.fromarray(rgb).save(root / "JPEGImages" / name / f"{i}.jpg", "PNG")
            write_mask(mask_path(root, name, "0", str(i)), mask_of(rgb, "red"))
            labels = PIL.Image.fromarray(
                (mask_of(rgb, "red") + 2 * mask_of(rgb, "green")).astype(np.uint8)
            )
            labels.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
            labels.save(root / "Annotations" / name / f"{i}.png")
    write_meta(root)
    return root


def report_of(root, out):
    return build_report(list(score_queries(open_dataset(root), out)))


def test_both_layouts_score_one_when_right(root, tmp_path):
    list(predict(colour_segmenter(), open_dataset(root), tmp_path / "out"))
    overall = report_of(root, tmp_path / "out")["overall"]
    assert overall["target_frames"] == {"frames": 6, "J": 1, "F": 1, "J&F": 1}
    assert overall["empty_frames"] == {"frames": 2, "left_empty": 1}


def test_frames_are_averaged_before_queries_and_target_frames_stand_apart(root, tmp_path):
    for name in "ab":
        for i, rgb in enumerate(IMAGES):
            write_mask(mask_path(tmp_path, name, "0", str(i)), mask_of(rgb, "red"))
            write_mask(mask_path(tmp_path, name, "1", str(i)), np.zeros((120, 160), bool))
    report = report_of(root, tmp_path)
    assert report["overall"]["all_frames"]["J&F"] == 0.75
    assert report["overall"]["target_frames"]["J&F"] == 0.5
    assert report["categories"]["<b>"]["empty_frames"]["left_empty"] is None
    write_report(report | {"dataset": "<i>"}, open_dataset(root), tmp_path, tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_a_killed_run_resumes_at_the_unfinished_clip(root, tmp_path):
    dataset, out = open_dataset(root), tmp_path / "out"
    run = predict(colour_segmenter(), dataset, out)
    for _ in range(3):
        next(run)
    again = colour_segmenter()
    assert len(list(predict(again, dataset, out))) == 4
    assert len(again.models.reasoner.states) == 2
    assert report_of(root, out)["overall"]["all_frames"]["J&F"] == 1


def test_a_changed_query_is_run_again(root, tmp_path):
    list(predict(colour_segmenter(), open_dataset(root), tmp_path / "out"))
    write_meta(root, expressions={"0": {"exp": "green"}})
    list(predict(colour_segmenter(), open_dataset(root), tmp_path / "out"))
    assert report_of(root, tmp_path / "out")["overall"]["all_frames"]["J"] == 0


def test_other_masks_are_never_overwritten(root, tmp_path):
    dataset = open_dataset(root)
    with pytest.raises(OrvosError, match="did not write"):
        next(predict(colour_segmenter(), dataset, root))
    list(predict(colour_segmenter(), dataset, tmp_path / "out"))
    with pytest.raises(OrvosError, match="other model settings"):
        next(predict(colour_segmenter(reason_period_s=1), dataset, tmp_path / "out"))


def test_a_missing_or_misshapen_prediction_is_named(root, tmp_path):
    with pytest.raises(OrvosError, match=r"a/0/0\.png: No such file"):
        report_of(root, tmp_path)
    write_mask(mask_path(tmp_path, "a", "0", "0"), np.zeros((2, 3), bool))
    with pytest.raises(OrvosError, match="is 3x2, but its label is 160x120"):
        report_of(root, tmp_path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda root: write_meta(root, names=["../a"]), "cannot be a file name"),
        (lambda root: write_meta(root, expressions={"0": {"exp": " "}}), "expression is empty"),
        (lambda root: (root / "meta_expressions.json").write_text("{"), "not valid JSON"),
        (lambda root: shutil.rmtree(root / "JPEGImages" / "b"), r"b/0\.jpg is named"),
    ],
)
def test_a_broken_dataset_is_named(root, damage, cause):
    damage(root)
    with pytest.raises(OrvosError, match=cause):
        open_dataset(root)


def test_saved_runs_keep_their_fingerprints(tmp_path):
    write_meta(tmp_path, names=["a"], expressions={"0": {"exp": "red", "obj_id": "1"}})
    for name in ("JPEGImages/a/{}.jpg", "Annotations/a/{}.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        for frame in "01":
            (tmp_path / name.format(frame)).write_text(frame)
    assert open_dataset(tmp_path).fingerprint("a") == (
        "ccc207fc091d58d8708c749387ef240bb8988c1410f92faa84a46ee99614bcda"
    )


def test_a_model_labelled_set_says_so_and_skips_frames_with_no_label(
    root, tmp_path, monkeypatch, capsys
):
    write_meta(root, expressions={"0": {"exp": "red"}}, version=1, labels="model-labelled")
    mask_path(root, "a", "0", "0").unlink()
    shutil.rmtree(root / "Annotations" / "b")
    monkeypatch.setattr(Segmenter, "load", lambda *_: colour_segmenter())
    out = tmp_path / "out"
    evaluate.command(root / "meta_expressions.json", out)
    report = json.loads((out / "report.json").read_text())
    assert (report["dataset"], report["labels"]) == ("set", "model-labelled")
    assert report["overall"]["all_frames"] == {"frames": 1, "J": 1, "F": 1, "J&F": 1}
    assert report["overall"]["unlabelled_frames"] == 3
    assert len(list(out.rglob("*.png"))) == 4
    assert "model-labelled" in (out / "report.html").read_text()
    assert "model-labelled" in capsys.readouterr().out


@pytest.fixture
def orvos_eval(root, monkeypatch):
    """Runs the command on the colour models, and returns its exit status."""

    def load(*args):
        run.loaded.append((args, colour_segmenter()))
        return run.loaded[-1][1]

    def run(*options):
        monkeypatch.setattr(sys, "argv", ["orvos", "eval", str(root), *map(str, options)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0

    run.loaded = []
    monkeypatch.setattr(Segmenter, "load", load)
    return run


def test_baselines_are_reported_beside_the_run_and_can_be_rescored(root, tmp_path, orvos_eval):
    meta = json.loads((root / "meta_expressions.json").read_text("utf-8-sig"))
    for video in meta["videos"].values():
        video.update(frames=["1", "0"], fps=1)  # Now green appears.
    (root / "meta_expressions.json").write_text(json.dumps(meta))
    both = "--baseline", "once", "--baseline", "no-history"
    assert orvos_eval("--out", tmp_path / "a", *both) == 0
    assert orvos_eval("--out", tmp_path / "b", "--predictions", tmp_path / "a", *both) == 0
    report, again = (json.loads((tmp_path / out / "report.json").read_text()) for out in "ab")
    assert report == again
    once, forgetful = (report["baselines"][name]["overall"] for name in ("once", "no-history"))
    assert once["lead_points"] == {"all_frames": 25, "target_frames": 50}
    assert once["changes"]["unanswered"] == 2
    assert forgetful["lead_points"] == {"all_frames": 0, "target_frames": 0}
    assert "+25.0" in (tmp_path / "a" / "report.html").read_text()


def saved_report(out):
    return json.loads((out / "report.json").read_text())


def counts(summary):
    return summary["answered"]["queries"], summary["refused_queries"], summary["failed_queries"]


@pytest.mark.parametrize("pacing", [[], ["--live"]])
def test_a_refusal_is_counted_apart_and_is_never_a_right_absence(
    root, tmp_path, orvos_eval, capsys, pacing
):
    write_meta(root, expressions=EXPRESSIONS | {"1": {"exp": "<blue>", "obj_id": "2"}})
    out = tmp_path / "out"
    assert orvos_eval("--out", out, *pacing) == 0
    assert "2 of 4 queries refused, first a/1: not a colour" in capsys.readouterr().out
    report = saved_report(out)
    overall, refused = report["overall"], report["queries"][1]
    assert counts(overall) == (2, 2, 0)
    assert overall["empty_frames"] == {"frames": 2, "left_empty": 0}
    assert overall["answered"]["all_frames"]["J"] == 2 * overall["all_frames"]["J"] > 0.9
    assert refused["fault"] == {"kind": "refused", "reason": "not a colour", "frames": [0, 1]}
    assert refused["timeline"] == "Xx"
    page = (out / "report.html").read_text()
    assert "Refused and failed queries" in page
    assert "refused: not a colour" in page

    assert orvos_eval("--out", out, *pacing) == 0
    assert not orvos_eval.loaded[-1][1].models.reasoner.stamps
    assert orvos_eval("--out", tmp_path / "again", "--predictions", out) == 0
    assert saved_report(out) == saved_report(tmp_path / "again") == report


@pytest.mark.parametrize("pacing", [[], ["--live"]])
@pytest.mark.parametrize("method", ["start", "decide"])
def test_a_failing_query_is_counted_apart_and_tried_again(
    tmp_path, orvos_eval, monkeypatch, capsys, pacing, method
):
    working = getattr(ColourReasoner, method)

    def failing(reasoner, *arguments):
        if "green" in (getattr(argument, "query", argument) for argument in arguments):
            raise RuntimeError("broke")
        return working(reasoner, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(ColourReasoner, method, failing)
        assert orvos_eval("--out", tmp_path / "out", *pacing) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "2 of 4 queries failed, first a/1: RuntimeError: broke" in line
    report = saved_report(tmp_path / "out")
    assert counts(report["overall"]) == (2, 0, 2)
    assert [query["timeline"] for query in report["queries"]] == ["RR", "Xx"] * 2
    assert orvos_eval("--out", tmp_path / "out", *pacing) == 0
    assert counts(saved_report(tmp_path / "out")["overall"]) == (4, 0, 0)


@pytest.mark.parametrize("options", [["--baseline", "once"], ["--live"]])
def test_a_damaged_frame_fails_alone(root, tmp_path, orvos_eval, capsys, options):
    (root / "JPEGImages/a/0.jpg").write_text("junk")
    assert orvos_eval("--out", tmp_path / "out", *options) == 1
    assert "a/0.jpg" in capsys.readouterr().err
    report = saved_report(tmp_path / "out")
    assert [query["timeline"][0] for query in report["queries"]] == ["X", "X", "R", "R"]
    assert report["queries"][0]["timeline"] == "XR"
    for run in (report, *report["baselines"].values()):
        assert counts(run["overall"]) == (2, 0, 2)


@pytest.mark.parametrize(
    "arguments",
    [
        ["eval", "."],
        ["eval", ".", "--predictions", "."],
        ["eval", "trials.jsonl"],
        ["label", "JPEGImages/a", "--query", "red"],
        ["train", "recipe.yaml", "--data", "."],
    ],
)
def test_a_second_run_into_one_folder_is_refused_at_once(root, monkeypatch, capsys, arguments):
    monkeypatch.chdir(root)
    monkeypatch.setattr(Segmenter, "load", None)
    monkeypatch.setattr(sys, "argv", ["orvos", *arguments, "--out", "out"])
    (root / "recipe.yaml").write_text("steps: 1")
    with claimed(root / "out"), pytest.raises(SystemExit, match="2"):
        main()
    (line,) = capsys.readouterr().err.splitlines()
    assert "another run is writing to out" in line


def test_a_baseline_never_resumes_from_other_masks(root, tmp_path):
    dataset, ways = open_dataset(root), [None, *Baseline]
    for number, first in enumerate(ways):
        out = tmp_path / str(number)
        list(predict(colour_segmenter(), dataset, out, first))
        for second in set(ways) - {first}:
            with pytest.raises(OrvosError, match="other model settings"):
                next(predict(colour_segmenter(), dataset, out, second))


def test_a_saved_run_resumes_with_a_cache_and_a_new_baseline(root, tmp_path, orvos_eval):
    out, cache = tmp_path / "out", tmp_path / "cache"
    assert orvos_eval("--out", out) == 0
    assert json.loads((out / "run.json").read_text())["settings"] == colour_segmenter().settings
    assert orvos_eval("--out", out, "--cache", cache, "--baseline", "once") == 0
    args, segmenter = orvos_eval.loaded[-1]
    assert args == ("auto", "auto", cache)
    assert segmenter.models.reasoner.stamps == [0] * 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--baseline", "twice"], "not one of"),
        (["--baseline", "once", "--predictions", "."], "no masks of the baseline once"),
        (["--cache", "meta_expressions.json"], "is a file"),
        (["--cache", "meta_expressions.json/below"], "Not a directory"),
    ],
)
def test_a_bad_option_is_one_line(root, orvos_eval, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(root)
    assert orvos_eval("--out", "out", *options) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not orvos_eval.loaded


def test_the_page_is_self_contained_and_bounded_and_keeps_a_query_as_text(root, tmp_path):
    write_meta(root, expressions={"0": {"exp": '"><script>red</script> {0}'}})
    list(predict(colour_segmenter(), open_dataset(root), tmp_path / "out"))
    report = report_of(root, tmp_path / "out") | {"dataset": "set"}
    query, pages = report["queries"][0] | {"timeline": "MM"}, []
    for size in (1000, 3000):
        report["queries"] = [query] * size + [query | {"timeline": "R." * size}]
        report["queries"][-1]["all_frames"] = {"frames": 1, "J": 0, "F": 0, "J&F": -1}
        report["categories"] = dict.fromkeys(map(str, range(size)), report["overall"])
        write_report(report, open_dataset(root), tmp_path / "out", tmp_path)
        pages.append(page := (tmp_path / "report.html").read_text("utf-8"))
    assert len(pages[1]) < 1.01 * len(pages[0])
    assert page.count("<svg") == MAX_ROWS
    assert "<title>6000 frames" in page
    assert f"{MAX_ROWS} of 3001" in page
    assert "<script" not in page
    assert "&lt;script&gt;red&lt;/script&gt; {0}" in page
    assert re.findall(r'(?:src|href)="([^,]*)', page) == ["data:image/jpeg;base64"] * 16
