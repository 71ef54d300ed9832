"""Runs of `segment` that were interrupted under 0.2.0."""

from pathlib import Path

from harness.fakes import jackets_segmenter
from orvos_core import Segmenter
from orvos_core.video.sources import open_footage
from test.golden import inputs
from test.golden.support import QUERIES, V0_2, assert_kept, contents, read_json, read_lines


def resume(orvos, run, *arguments, frames):
    """Checks that all of the old run is kept, and returns the new lines."""
    old, new = V0_2 / run, Path("0.2.0", run)
    saved = read_lines(old / "results.jsonl")
    printed = orvos("segment", *arguments, "--out", str(new))
    assert f"Resuming at frame {saved[-1]['frame'] + 1}" in printed
    manifest = read_json(old / "segment.json") | {"finished": True}
    assert_kept(manifest, read_json(new / "segment.json"))
    assert contents(old / "masks").items() < contents(new / "masks").items()
    assert len(list(open_footage(str(new / "overlay.mp4")).frames)) == frames
    lines = read_lines(new / "results.jsonl")
    assert lines[: len(saved)] == saved
    assert all(line.keys() >= saved[0].keys() for line in lines)
    return lines[len(saved) :]


def test_a_run_goes_on_after_its_last_frame_and_keeps_what_it_skipped(orvos):
    options = [f"--query={query}" for query in QUERIES]
    options += ["--fps", "4", "--model", "0.2.0/model.yaml"]
    added = resume(orvos, "segment", inputs.footage_with_a_bad_image(), *options, frames=5)
    assert [(line["frame"], line["file"], line["query"]) for line in added] == [
        (frame, file, query) for frame, file in ((3, "04.png"), (4, "05.png")) for query in QUERIES
    ]


def test_the_ids_of_its_instances_and_rivals_are_not_used_again(orvos, monkeypatch):
    monkeypatch.setattr(Segmenter, "load", lambda *_: jackets_segmenter())
    arguments = inputs.footage_with_a_rival(), "--query=a jacket"
    added = resume(orvos, "segment_rivals", *arguments, frames=4)
    ids = [[one["id"] for one in line["instances"] + line["rivals"]] for line in added]
    assert ids == [[71 + 70, 71 + 71]] * 2
