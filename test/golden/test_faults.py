"""A run of `eval` under 0.2.0, with a refused query in one clip and a bad frame in the other."""

import shutil
from pathlib import Path

from test.golden import inputs
from test.golden.support import V0_2, assert_kept, contents, read_json

OLD, NEW = V0_2 / "eval", Path("0.2.0/eval")


def faults_in(run):
    return [query["fault"] for query in read_json(run / "report.json")["queries"]]


def test_every_fault_is_read_into_the_same_report(orvos):
    options = "--predictions", str(NEW), "--out", "scored"
    orvos("eval", inputs.set_with_faults(), *options, exit_code=1)
    assert_kept(read_json(OLD / "report.json"), read_json(Path("scored/report.json")))
    files = sorted((OLD / "faults").iterdir())
    stored = [fault for path in files for fault in read_json(path)["queries"].values()]
    assert_kept(stored, [fault for fault in faults_in(Path("scored")) if fault])
    assert contents(NEW) == contents(OLD)


def test_a_run_keeps_its_refusals_and_tries_the_failed_clip_again(orvos):
    def written():
        return {path: path.stat().st_mtime_ns for path in NEW.glob("*/footage-000/*/*.png")}

    before, data = written(), inputs.set_with_faults()
    shutil.copytree("labelled/JPEGImages", f"{data}/JPEGImages", dirs_exist_ok=True)
    orvos("eval", data, "--model", "0.2.0/model.yaml", "--out", str(NEW))
    assert before
    assert written() == before
    assert_kept(read_json(OLD / "run.json"), read_json(NEW / "run.json"))
    assert_kept([*faults_in(OLD)[:2], None, None], faults_in(NEW))
    refusals = Path("footage-000.json")
    assert contents(NEW / "faults") == {refusals: (OLD / "faults" / refusals).read_bytes()}
