import json
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.teaching import FRAMES, write_site
from orvos_core import OrvosError
from orvos_core.datasets import open_dataset
from orvos_core.datasets.refer import META_FILE, mask_path
from orvos_core.tools.training.corpus import Corpus
from orvos_core.tools.training.recipe import SamplingConfig
from orvos_core.tools.training.sampling import Sampler


@pytest.fixture(scope="module")
def corpus(site):
    return Corpus.split([open_dataset(site)])


def clips(corpus, count=200, **settings):
    sampler = Sampler(corpus.training, SamplingConfig(**settings), seed=0)
    return [sampler.clip(number) for number in range(count)]


def shown(clip):
    return [bool(shot.truth().any()) for shot in clip.shots]


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 3), st.integers(0, 3))
def test_a_clip_runs_forward_at_one_allowed_stride(corpus, number, length, shortest, more):
    config = SamplingConfig(clip_frames=length, strides=(shortest, shortest + more), change_share=0)
    clip = Sampler(corpus.training, config, 0).clip(number)
    frames = [int(shot.frame) for shot in clip.shots]
    assert len(frames) == min(length, len(range(0, FRAMES, shortest)))
    steps = {b - a for a, b in pairwise(frames)}
    assert len(steps) <= 1
    assert all(shortest <= step <= shortest + more for step in steps)
    assert clip == Sampler(corpus.training, config, 0).clip(number)


def test_absent_queries_and_changes_come_at_their_shares(corpus):
    drawn = clips(corpus, 400, clip_frames=4, absent_share=0.3, change_share=0.3)
    spliced = [clip for clip in drawn if len({shot.reel for shot in clip.shots}) == 2]
    assert len(spliced) / 400 == pytest.approx(0.3, abs=0.07)
    assert sum(not any(shown(clip)) for clip in drawn) / 400 == pytest.approx(0.3, abs=0.07)
    ends = Counter((shown(clip)[0], shown(clip)[-1]) for clip in spliced)
    assert ends.keys() == {(True, True), (True, False), (False, True)}


@pytest.mark.parametrize("model_labelled", [False, True])
def test_a_query_is_borrowed_only_where_nothing_like_it_was_seen(tmp_path, model_labelled):
    write_site(tmp_path, videos=8)
    meta = json.loads((tmp_path / META_FILE).read_text())
    texts = {"v2": "a man waving", "v3": "the girl", "v6": "brown dogs", "v7": "the dog"}
    meta["videos"] = {
        name: meta["videos"][name] | {"expressions": {"0": {"exp": text}}}
        for name, text in texts.items()
    }
    (tmp_path / META_FILE).write_text(
        json.dumps(meta if model_labelled else {"videos": meta["videos"]})
    )
    drawn = clips(Corpus.split([open_dataset(tmp_path)]), absent_share=1, change_share=0)
    pairs = {(c.query, c.shots[0].reel.name) for c in drawn if not any(shown(c))}
    people, dogs = ("v2", "v3"), ("v6", "v7")
    unlike = {(texts[a], b) for x, y in [(people, dogs), (dogs, people)] for a in x for b in y}
    assert pairs == (set() if model_labelled else unlike)


def test_held_out_videos_are_never_drawn(site):
    by_share = Corpus.split([open_dataset(site)], hold_out_share=0.25)
    by_name = Corpus.split([open_dataset(site)], hold_out_share=0.25, hold_out=["v2"])
    for corpus, count in ((by_share, 4), (by_name, 1)):
        assert len(corpus.validation) == count
        drawn = {shot.reel for clip in clips(corpus) for shot in clip.shots}
        assert drawn == set(corpus.trained_on) - set(corpus.validation)
    with pytest.raises(OrvosError, match="no video named v99"):
        Corpus.split([open_dataset(site)], hold_out=["v99"])


def test_a_query_whose_target_is_never_shown_is_not_taught(tmp_path):
    write_site(tmp_path, videos=1)  # It has no red square.
    corpus = Corpus.split([open_dataset(tmp_path)])
    assert corpus.taught(limit=2) == ("the green one",)
    assert corpus.taught(limit=1) is None
    for key in "01":
        for t in range(FRAMES):
            mask_path(tmp_path, "v0", key, str(t)).unlink()
        if key == "0":
            assert corpus.taught(limit=2) == ("the green one",)
    with pytest.raises(OrvosError, match=r"no mask .* shows a target"):
        corpus.taught(limit=2)


@given(st.integers(0, 10**6), st.integers(0, 9), st.booleans())
def test_a_run_in_leads_up_to_its_clip_at_the_same_stride(corpus, number, count, from_start):
    config = SamplingConfig(clip_frames=2, strides=(1, 2), change_share=0, from_start=from_start)
    clip = Sampler(corpus.training, config, 0).clip(number, count)
    frames = [int(shot.frame) for shot in (*clip.run_in, *clip.shots)]
    stride = frames[-1] - frames[-2]
    assert len(clip.run_in) == count
    assert all(b - a == stride or a == 0 for a, b in pairwise(frames))
    assert frames[0] == 0 or not from_start


def test_paraphrases_are_drawn_and_do_not_change_a_saved_runs_fingerprint(tmp_path):
    before = open_dataset(write_site(tmp_path, videos=3)).fingerprint("v2")
    meta = json.loads((tmp_path / META_FILE).read_text())
    meta["videos"]["v2"]["expressions"]["0"]["paraphrases"] = ["a red square"]
    (tmp_path / META_FILE).write_text(json.dumps(meta))
    dataset = open_dataset(tmp_path)
    assert dataset.fingerprint("v2") == before
    drawn = {clip.query for clip in clips(Corpus.split([dataset]))}
    assert drawn == {"the red one", "a red square", "the green one"}
