import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.fakes import scene
from orvos_core import Camera
from orvos_core.reasoners.ground.history import FrameHistory, Still
from orvos_core.reasoners.ground.pictures import Grid, close_up, fit
from orvos_core.reasoners.ground.replies import read_boxes, read_score
from orvos_core.reasoners.ground.steadying import Held, bring_forward, settle
from orvos_core.reasoners.ground.vlm import NoAnswerError, Reply
from orvos_core.types.geometry import Box, bounds

ONE = '{"bbox_2d": [1, 2, 3.5, 4], "label": "cup"}'
PLACES = [Box(30 * i, 0, 30 * i + 20, 20) for i in range(4)]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        *[("[]", 0), ("```json\n[]\n```\n", 0), ("There are none.", 0), (ONE, 1)],
        *[(f"[{ONE}, {ONE}]", 2), (f"Here it is:\n```\n[{ONE}]\n```", 1)],
    ],
)
def test_replies_that_are_answers(text, count):
    assert read_boxes(Reply(text)) == [(1, 2, 3.5, 4)] * count


@pytest.mark.parametrize(
    "text",
    [
        *["", "[", "{}", "null", "[{}]", "[" * 9999, f"[{ONE}", "I won't. ```[]```", "No []"],
        *[ONE.replace("3.5", edge) for edge in ("NaN", "1e999", '"3"', "true", "3, 3")],
    ],
)
def test_anything_else_is_an_error(text):
    with pytest.raises(NoAnswerError, match="not a list of boxes"):
        read_boxes(Reply(text))


def test_the_score_is_yes_against_no_in_any_spelling():
    chances = {"Yes": 0.5, " yes": 0.1, "No": 0.2, "Not": 0.1}
    openings = [(token, math.log(chance)) for token, chance in chances.items()]
    assert read_score(Reply("Yes.", openings)) == pytest.approx(0.75)
    assert [read_score(Reply(text, openings[1:])) for text in ("**Yes**", "no")] == [1, 0]
    with pytest.raises(NoAnswerError, match="neither yes nor no"):
        read_score(Reply("Not sure", openings))


@given(
    st.tuples(st.integers(1, 700), st.integers(1, 700)),
    st.tuples(*[st.integers(-200, 1200) | st.floats(allow_nan=False, allow_infinity=False)] * 4),
    st.sampled_from(["thousandths", "pixels"]),
    st.integers(4, 200),
)
def test_any_box_on_any_frame_is_dropped_or_usable(shape, edges, coordinates, tokens):
    rgb = np.zeros((*shape, 3), np.uint8)
    shown = fit(rgb, tokens, 28)
    assert shown.shape[0] % 28 == shown.shape[1] % 28 == 0
    assert tokens / 2 <= bounds(shown).area / 28**2 <= tokens
    grid = Grid.of(rgb, shown, coordinates)
    if box := grid.to_frame(Box(*edges)):
        assert box.share_inside(bounds(rgb)) == 1
        assert close_up(rgb, box).size
        assert grid.to_model(box) == pytest.approx(Box(*edges).intersect(grid.model), abs=0.51)


@given(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from(PLACES), unique=True), st.tuples(*[st.floats(0, 1)] * 4)
        ),
        max_size=12,
    )
)
def test_nothing_enters_unverified_or_outlives_two_omissions(answers):
    held, named_before = [], []
    for boxes, scores in answers:
        verdicts, before = dict(zip(PLACES, scores, strict=True)), [one.box for one in held]
        held = settle(held, boxes, verdicts.__getitem__, 0.7)
        assert len({one.box for one in held}) == len(held)
        for one in held:
            assert one.score == verdicts[one.box] >= (0.46 if one.box in before else 0.7)
            assert one.box in boxes or (one.box in before and one.box in named_before)
        named_before = boxes


def test_a_clearly_better_newcomer_does_not_wait():
    old, new = PLACES[:2]
    assert settle([Held(old, 0.9)], [new], {old: 0.8, new: 0.99}.get, 0.7) == [Held(new, 0.99)]


def test_overlapping_referents_are_each_matched_whatever_the_order_of_the_boxes():
    held = [Held(Box(0, 0, 20, 20), 0.9), Held(Box(9, 0, 29, 20), 0.9)]
    boxes = [Box(4, 0, 24, 20), Box(0, 0, 19, 20)]
    assert [one.box for one in settle(held, boxes, lambda box: 0.5, 0.7)] == boxes


def test_a_held_box_follows_its_object_and_is_not_defended_once_that_is_gone():
    wide, camera = scene((400, 240), red=(100, 80, 160, 140)), Camera()
    grey = camera.observe(wide[:, :320], 0).thumbnail.grey
    held = [Held(Box(100, 80, 160, 140), 0.9)]
    (moved,) = bring_forward(held, grey, camera.observe(wide[:, 20:340], 1))
    assert (moved.box, moved.in_place) == (pytest.approx((80, 80, 140, 140), abs=1), True)
    gone = bring_forward(held, grey, camera.observe(scene((400, 240))[:, :320], 2))
    assert settle(gone, [], lambda box: 1, 0.7) == []


@pytest.mark.parametrize(("context", "keyframes"), [(4, 4), (0, 1), (2, 0), (0, 16)])
def test_history_is_bounded_distinct_and_reaches_the_start(context, keyframes):
    history = FrameHistory(context, keyframes)
    for step in range(5000):
        history.add(Still(step / 8, None))
        times = [still.time_s for still in history.read()]
        assert times == sorted(set(times))
        assert len(times) <= context + keyframes
    assert len(history._reservoir) <= 64
    assert (times[0] == 0) == bool(keyframes)
