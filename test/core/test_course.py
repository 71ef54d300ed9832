from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orvos_core.datasets import open_dataset
from orvos_core.tools.evaluation.course import Course
from orvos_core.tools.evaluation.scores import QueryScore, build_report

PLACES = {".": (), "a": (0,), "b": (30,), "c": (170,), "+": (0, 30)}


def squares(*lefts):
    mask = np.zeros((10, 200), bool)
    for x in lefts:
        mask[2:8, x : x + 6] = True
    return mask


def course(truth, prediction):
    """A letter a frame: objects a, b and c, "+" for a with b, "." for none, "?" for no label."""
    return Course(
        None if t == "?" else (squares(*PLACES[t]), squares(*PLACES[p]))
        for t, p in zip(truth, prediction, strict=True)
    )


def overall(*courses):
    return build_report([QueryScore("v", "0", "q", "c", c) for c in courses])["overall"]


@pytest.mark.parametrize(
    ("truth", "prediction", "changes"),
    [
        ("aaaa", "..aa", []),
        ("..aaaa", "....aa", [(2, "appears", 2)]),
        ("aa....", "aaa...", [(2, "vanishes", 1)]),
        ("aabbbb", "aaa.cb", [(2, "passes", 3)]),
        ("aabbaa", "aaaaba", [(2, "passes", None), (4, "passes", 1)]),
        ("abab", "abab", [(1, "passes", 0), (2, "passes", 0), (3, "passes", 0)]),
        ("aa++bb", "aaaaaa", []),
        ("aa??aa", "aa..aa", []),
        ("a?b??b", "aaabbb", [(2, "passes", 3)]),
        ("???", "abc", []),
    ],
)
def test_changes_and_their_delays(truth, prediction, changes):
    assert course(truth, prediction).changes == changes


@pytest.mark.parametrize(
    ("lefts", "passes"),
    [
        ([0, 20, 40, 60, 80], []),
        ([0, 20, 40, 20, 0], []),
        ([0, 20, None, None, 80, 100], []),
        ([0, 20, 40, 150, 170, 190], [3]),
    ],
)
def test_a_fast_object_is_not_a_change(lefts, passes):
    found = Course(None if x is None else (squares(x), squares(x)) for x in lefts)
    assert [change.frame for change in found.changes] == passes


@pytest.mark.parametrize(
    ("truth", "prediction", "flips", "flickers"),
    [
        ("aaaaa", "aabaa", [2, 3], []),
        ("aaaaa", "aa.bb", [3], [2]),
        ("aaaaa", "aa.aa", [], [2]),
        ("aaaaa", "..a+a", [], []),
        ("aabbbb", "aaaabb", [], []),
        ("aabbbb", "aaabab", [4, 5], []),
        ("aabbbb", "aaacbb", [3], []),
        ("aa...", "aaa..", [], []),
        (".....", ".ac..", [2], [1]),
        ("aa?aa", "aabaa", [], []),
    ],
)
def test_flips_and_flickers_leave_out_catching_up(truth, prediction, flips, flickers):
    found = course(truth, prediction)
    assert (found.flips, found.flickers) == (flips, flickers)


def test_presence_counts_frames_whatever_the_mask_covers():
    found = course("aaaa..?", "ab...aa")
    assert found.timeline == "RWMM.F?"
    assert overall(found)["presence"] == {"precision": 2 / 3, "recall": 0.5, "flickers": 2}
    assert overall(course("..", ".."))["presence"]["precision"] is None


def test_unanswered_changes_count_against_the_median():
    quick, slow, never = (course(".aaaa", p) for p in (".aaaa", "....a", "....."))
    changes = overall(quick, slow, never)["changes"]
    assert (changes["count"], changes["unanswered"], changes["median_delay_frames"]) == (3, 1, 3)
    assert overall(quick, never)["changes"]["median_delay_frames"] is None


def test_publishing_nothing_answers_no_change_to_a_target():
    changes = overall(course("a.a.", "...."))["changes"]
    assert changes["median_delay_frames"] == 0
    assert changes["to_a_target"] == {"count": 1, "unanswered": 1, "median_delay_frames": None}


@given(st.lists(st.tuples(st.sampled_from(".abc+?"), st.sampled_from(".abc+")), max_size=20))
def test_changes_depend_on_the_truth_alone_and_the_truth_is_faultless(frames):
    truth, prediction = [t for t, _ in frames], [p for _, p in frames]
    found, perfect = course(truth, prediction), course(truth, truth)
    assert perfect.changes == [change._replace(delay=0) for change in found.changes]
    assert perfect.flips == perfect.flickers == []
    assert not {change.frame for change in found.changes} & set(found.flips)
    assert all(truth[index] != "?" for index in found.flips + found.flickers)


@pytest.mark.parametrize(
    ("name", "kinds"), [("davis", {}), ("shiftset", {"appears": 12, "vanishes": 5, "passes": 12})]
)
def test_the_changes_of_real_sets(data, name, kinds):
    dataset, found = open_dataset(data / name), Counter()
    for clip, video in dataset.videos.items():
        for key in video.expressions:
            masks = (dataset.truth(clip, key, frame) for frame in video.frames)
            found.update(c.kind for c in Course((m, np.zeros_like(m)) for m in masks).changes)
    assert found == kinds
