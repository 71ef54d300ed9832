"""What 0.2.0 wrote for other programs to read, and orvos itself never reads."""

import json
from pathlib import Path

from harness.fakes import colour_segmenter
from orvos_core import Segmenter
from test.golden.support import V0_2, assert_kept, assert_same_types, read_json


def test_a_report_of_trials_has_every_key_and_the_same_outcomes(orvos):
    options = "--root", ".", "--model", "0.2.0/model.yaml", "--out", "tried"
    orvos("eval", "0.2.0/trials.jsonl", *options)
    old, new = read_json(V0_2 / "trials.json"), read_json(Path("tried/trials.json"))
    assert_same_types(old, new)
    for entry in old["trials"]:
        del entry["seconds"], entry["score"], entry["reason"]
    del old["settings"]
    assert_kept(old, new)


def test_bench_prints_every_key(orvos, monkeypatch):
    monkeypatch.setattr(Segmenter, "load", lambda *_: colour_segmenter())
    printed = orvos("bench", "footage", "--query", "red", "--json")
    assert_same_types(read_json(V0_2 / "bench.json"), json.loads(printed))
