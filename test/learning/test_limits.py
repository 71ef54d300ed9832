"""What a checkpoint refuses, and what its score means."""

import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from harness import fakes
from harness.teaching import QUERIES, recipe_settings, squares, train
from orvos_core import OrvosError, Segmenter, State
from orvos_core.engine.models import LoadedModels
from orvos_core.reasoners.fallback import FallbackReasoner
from orvos_core.reasoners.taught import TaughtQueries, kinds_in
from orvos_core.tools.training.calibration import Outcome, calibration_of
from orvos_core.types.errors import UnsupportedQueryError
from orvos_core.types.geometry import mask_iou

RED, _ = QUERIES
TAUGHT = ("the robot arm", "the laptop", "the leftmost bottle", "the blue block", "the man")


@pytest.fixture(scope="module")
def learned(checkpoint):
    return Segmenter.load(checkpoint, "cpu")


@pytest.mark.parametrize(
    ("asked", "taught"),
    [
        ("the robotic arm", "the robot arm"),
        ("the robot's arm", "the robot arm"),
        ("pick up the notebook computer", "the laptop"),
        ("the bottle on the left", "the leftmost bottle"),
        ("a cube that is blue", "the blue block"),
        ('{"target": {"op": "describe", "noun": "laptop"}}', "the laptop"),
    ],
)
def test_a_paraphrase_is_put_as_it_was_taught(asked, taught):
    assert TaughtQueries(TAUGHT, None).wording(asked) == taught


@pytest.mark.parametrize(
    "asked",
    [
        *("the rightmost bottle", "the bottle", "the red block", "the block", "the blue blocks"),
        *("the woman", "the person", "the laptop bag", "the closed laptop", "the human arm"),
        *("everything but the laptop", "the screen of the laptop", "die rote Tasse"),
    ],
)
def test_a_near_miss_is_refused(asked):
    with pytest.raises(UnsupportedQueryError, match="taught only"):
        TaughtQueries(TAUGHT, None).wording(asked)


def test_a_word_for_two_taught_things_is_refused():
    taught = TaughtQueries(("the mug", "the glass"), None)
    assert taught.wording("find a glass") == "the glass"
    with pytest.raises(UnsupportedQueryError):
        taught.wording("the cup")


def test_with_no_list_of_queries_the_nouns_must_be_known():
    taught = TaughtQueries(None, kinds_in(TAUGHT))
    assert taught.wording("the cube next to the laptop") == "the cube next to the laptop"
    with pytest.raises(UnsupportedQueryError, match='nothing about "giraffe"'):
        taught.wording("the block next to the giraffe")


def test_another_place_is_unsupported_until_the_camera_is_back(learned):
    stream, views = learned.stream(RED), [squares(102, 0)[0], fakes.scene((64, 48))]
    home, away, back = (stream.step(views[t % 2], t) for t in range(3))
    assert (home.state, away.state, back.state) == (State.PRESENT, State.UNSUPPORTED, State.PRESENT)
    assert "unlike those that the checkpoint was taught on" in away.reason


@pytest.mark.parametrize("pacing", ["lockstep", "live"])
def test_select_answers_what_the_checkpoint_does_not_know(learned, pacing):
    select, detect, profile = fakes.SceneReasoner(), fakes.BlobDetector(), learned.profile
    reasoner = FallbackReasoner(learned.models.reasoner, select, detect, profile.select)
    segmenter = Segmenter(LoadedModels(profile, reasoner, fakes.BlobSam()), "fake")

    def settled(query, rgb):
        with segmenter.stream(query, pacing) as stream:
            return fakes.wait_for(lambda: (r := stream.step(rgb, 0)).state != "SEARCHING" and r)

    rgb, masks = squares(102, 0)
    assert (settled(RED, rgb).reading, detect.stamps) == (RED, [])
    result = settled("the leftmost green", rgb)
    assert result.reading == "the leftmost green, as read (by select)"
    assert mask_iou(result.mask, masks["the green one"]) == 1
    refused = settled(RED, fakes.scene((64, 48)))
    assert refused.state is State.UNSUPPORTED
    assert "unlike those" in refused.reason
    assert "not a colour" in refused.reason


def test_a_fallback_needs_a_checkpoint(tmp_path):
    (tmp_path / "p.yaml").write_text("fallback: select")
    with pytest.raises(OrvosError, match="needs one"):
        Segmenter.load(tmp_path / "p.yaml")


@given(st.lists(st.tuples(st.floats(0, 4), st.booleans()), min_size=20, max_size=60))
def test_scores_average_to_the_share_that_were_right(masks):
    outcomes = [Outcome(torch.tensor([1, odds, 0.0]), None, is_right) for odds, is_right in masks]
    weights = calibration_of(outcomes)
    scores = torch.stack([one.cues @ weights for one in outcomes]).sigmoid()
    assert scores.mean() == pytest.approx(np.mean([right for _, right in masks]), abs=0.06)
    assert (weights[1:] >= 0).all()


def test_a_ragged_mask_scores_low_though_none_was_held_out():
    sharp, ragged = (torch.tensor([1, 4, torch.tensor(x).logit()]) for x in (0.97, 0.3))
    weights = calibration_of([Outcome(sharp, None, True)] * 30)
    assert (sharp @ weights).sigmoid() > 0.9
    assert (ragged @ weights).sigmoid() < 0.5


def test_a_network_that_is_wrong_on_held_out_clips_says_so(bases, site, checkpoint, tmp_path):
    """The held-out labels name the other square, as at a site that is not what it seems."""
    data, out = shutil.copytree(site, tmp_path / "site"), tmp_path / "out"
    meta = json.loads((data / "meta_expressions.json").read_text())
    held_out = ["v2", "v3", "v6"]
    for name in held_out:
        meta["videos"][name]["expressions"] = {"0": {"exp": "the green one"}, "1": {"exp": RED}}
    (data / "meta_expressions.json").write_text(json.dumps(meta))
    settings = recipe_settings(bases, steps=1, learning_rate=1e-9)
    train(out, data, settings, hold_out=held_out, start_from=checkpoint)
    rgb = squares(102, 0)[0]
    sure, humbled = (Segmenter.load(f, "cpu").stream(RED).step(rgb, 0) for f in (checkpoint, out))
    assert sure.score > 0.9
    assert humbled.state is State.ABSENT
    assert "more likely wrong than right (score 0.0" in humbled.reason
