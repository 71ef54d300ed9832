from pathlib import Path

from test.golden.support import FILES, QUERIES, assert_kept, contents, read_json

META = Path("meta_expressions.json")


def test_every_label_is_read_and_an_unsure_frame_has_none(orvos):
    orvos("eval", "labelled", "--predictions", "whole", "--out", "scored")
    report = read_json(Path("scored/report.json"))
    assert report["labels"] == "model-labelled"
    assert any("?" in query["timeline"] for query in report["queries"])
    assert_kept(read_json(FILES / "whole/report.json"), report)


def test_label_keeps_the_finished_clips_and_adds_a_new_one(orvos):
    options = [f"--query={query}" for query in QUERIES]
    options += ["--model", "model.yaml", "--clip-frames", "6", "--out", "labelled"]
    orvos("label", "footage", "new_footage", *options)
    old, new = (read_json(root / "labelled" / META) for root in (FILES, Path()))
    assert_kept(old, new)
    assert list(new["videos"]) == [*old["videos"], "new_footage-000"]
    before = contents(FILES / "labelled")
    del before[META]
    assert before.items() <= contents(Path("labelled")).items()
    assert any(Path("labelled/Annotations/new_footage-000/0").iterdir())
