"""Runs of `eval`. The checkpoint made `whole`, and `lockstep` on one clip. `live` and `select` are
of that clip too, by models that are not kept."""

from pathlib import Path
from statistics import median

import pytest

from test.golden.support import FILES, assert_kept, contents, read_json

ONE_CLIP = "--videos", "footage-000"


def assert_same_report(run, out):
    assert_kept(read_json(FILES / run / "report.json"), read_json(Path(out, "report.json")))


def test_a_finished_run_and_its_baseline_are_kept_and_give_the_same_report(orvos):
    def written():
        return {path: path.stat().st_mtime_ns for path in Path("lockstep").rglob("*.png")}

    Path("lockstep/report.json").unlink()
    before, options = written(), ("--model", "model.yaml", "--baseline", "no-history")
    orvos("eval", "labelled", *ONE_CLIP, *options, "--out", "lockstep")
    assert written() == before
    assert_same_report("lockstep", "lockstep")


def test_a_run_goes_on_with_the_clips_that_it_lacks(orvos):
    orvos("eval", "labelled", "--model", "model.yaml", "--out", "lockstep")
    old, new = (read_json(root / "lockstep/run.json") for root in (FILES, Path()))
    assert_kept(old, new)
    assert len(new["finished"]) > len(old["finished"])
    old, new = (read_json(path / "report.json") for path in (FILES / "whole", Path("lockstep")))
    assert [q["timeline"] for q in new["queries"]] == [q["timeline"] for q in old["queries"]]


@pytest.mark.parametrize("run", ["live", "select"])
def test_a_run_is_scored_without_its_models(orvos, run):
    orvos("eval", "labelled", *ONE_CLIP, "--predictions", run, "--out", "scored")
    assert_same_report(run, "scored")
    assert contents(Path(run)) == contents(FILES / run)


def test_the_timing_of_a_live_run_is_read(orvos):
    orvos("eval", "labelled", *ONE_CLIP, "--predictions", "live", "--out", "scored")
    timing = read_json(FILES / "live/timing/footage-000.json")
    live = read_json(Path("scored/report.json"))["live"]
    assert (live["slowdown"], live["wait_s"]) == (2, {"footage-000": timing["wait_s"]})
    assert live["median_reasoned_age_s"] == median(timing["reasoned_ages_s"])
    assert live["median_tracked_age_s"] == median(timing["tracked_ages_s"])
