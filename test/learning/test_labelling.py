"""A tiny checkpoint is the labeller here; test/models labels with the real models."""

import itertools
import json
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

from harness.fakes import colour_segmenter
from harness.teaching import QUERIES, squares
from orvos_core import OrvosError, Segmenter, State
from orvos_core.api.stream import Stream
from orvos_core.datasets import open_dataset
from orvos_core.datasets.refer import META_FILE, mask_path
from orvos_core.tools.labelling.clips import cut
from orvos_core.tools.labelling.doubt import sure_frames
from orvos_core.tools.labelling.run import LabelledSet
from orvos_core.video.sources import Footage

SAMPLING = {"fps": 4, "clip_frames": 4}


@pytest.fixture(scope="module")
def teacher(checkpoint):
    return Segmenter.load(checkpoint, "cpu")


def footage(seeds):
    return Footage(((squares(seed, t)[0], 1e9 + t / 4) for t, seed in enumerate(seeds)), 4, None)


def label(root, teacher, seeds, source="/home/me/cam 1.mp4", queries=tuple(QUERIES)):
    return LabelledSet(root, queries, "auto", SAMPLING).add(teacher, footage(seeds), source)


def files(root):
    return {p.relative_to(root): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def test_a_set_is_model_labelled_and_has_no_label_where_the_target_blinks(teacher, tmp_path):
    list(label(tmp_path, teacher, [2, 2, 0, 2, 0, 0]))  # Seed 0 has no red square.
    dataset = open_dataset(tmp_path)
    assert dataset.model_labelled
    assert "/home" not in (tmp_path / META_FILE).read_text()
    red = []
    for name, video in dataset.videos.items():
        dataset.check(name)
        assert video.fps == 4
        red += [dataset.truth(name, "0", frame) for frame in video.frames]
    assert [None if m is None else m.any() for m in red] == [True, True, None, True, False, False]
    assert PIL.Image.open(tmp_path / "sheets" / "cam_1-000" / "1.jpg").size == (4 * 240, 196)


def test_an_interrupted_run_resumes_to_the_same_set(teacher, tmp_path):
    seeds = [2] * 10
    list(label(tmp_path / "whole", teacher, seeds))
    list(itertools.islice(label(tmp_path / "cut", teacher, seeds), 6))
    assert list(open_dataset(tmp_path / "cut").videos) == ["cam_1-000"]
    list(label(tmp_path / "cut", teacher, seeds))
    assert files(tmp_path / "cut") == files(tmp_path / "whole")


def test_deleted_masks_stay_deleted_and_a_namesake_is_added(teacher, tmp_path):
    list(label(tmp_path, teacher, [2, 2]))
    mask_path(tmp_path, "cam_1-000", "0", "00001").unlink()
    list(label(tmp_path, teacher, [2, 2], source="renamed.mp4"))
    list(label(tmp_path, teacher, [3, 3], source="other/cam 1.mp4"))
    dataset = open_dataset(tmp_path)
    assert list(dataset.videos) == ["cam_1-000", "cam_1-001"]
    assert dataset.truth("cam_1-000", "0", "00001") is None


def test_another_set_or_other_queries_are_refused_and_nothing_changes(teacher, tmp_path):
    list(label(tmp_path, teacher, [2]))
    before = files(tmp_path)
    with pytest.raises(OrvosError, match="was labelled with queries"):
        label(tmp_path, teacher, [2], queries=["the red one"])
    with pytest.raises(OrvosError, match="is in use"):
        label(tmp_path / "sheets", teacher, [2])
    assert files(tmp_path) == before


def test_an_unsupported_query_labels_nothing_and_can_be_corrected(teacher, tmp_path):
    with pytest.raises(OrvosError, match=r"cannot label 'the cat': .* taught only"):
        list(label(tmp_path, teacher, [2], queries=["the cat"]))
    list(label(tmp_path, teacher, [2]))
    assert len(json.loads((tmp_path / META_FILE).read_text())["videos"]) == 1


def test_a_near_miss_gets_no_label(tmp_path, monkeypatch):
    process, misses = Stream.process, iter([0.0, 0.14, 0.15, 0.9])
    monkeypatch.setattr(
        Stream, "process", lambda *given: replace(process(*given), near_miss=next(misses))
    )
    list(label(tmp_path, colour_segmenter(), [0] * 4, queries=["red"]))
    dataset = open_dataset(tmp_path)
    ((name, video),) = dataset.videos.items()
    masks = [dataset.truth(name, "0", frame) for frame in video.frames]
    assert [None if mask is None else mask.any() for mask in masks] == [False, False, None, None]


def test_a_rewind_or_a_new_size_starts_a_clip():
    small, large = np.zeros((8, 8, 3), np.uint8), np.zeros((9, 8, 3), np.uint8)
    frames = [(small, 5), (small, 6), (small, 1), (large, 2), (large, 2.5), (large, 3), (large, 4)]
    clips = list(cut(Footage(iter(frames), 7, None), max_frames=3))
    assert [(len(clip.frames), clip.fps(7)) for clip in clips] == [(2, 1), (1, 7), (3, 2), (1, 7)]


@pytest.mark.parametrize(
    ("told", "sure"),
    [
        ("...PPPP...", "yyyyyyyyyy"),
        ("PP..PPP.", "yynnyyyy"),
        ("..P...", "yynyyy"),
        ("PpP", "yny"),
        ("?PPP", "nyyy"),
    ],
)
def test_weak_brief_and_missing_answers_are_unsure(told, sure):
    states = [{".": State.ABSENT, "?": State.SEARCHING}.get(c, State.PRESENT) for c in told]
    scores = [{"P": 0.9, "p": 0.52}.get(c, 0) for c in told]
    assert sure_frames(states, scores, fps=4) == [c == "y" for c in sure]
