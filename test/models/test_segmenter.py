"""The real models, end to end."""

import numpy as np
import pytest
from skimage import data

from orvos_core import Source, State
from orvos_core.video.overlay import draw
from test.photos import CAT, CUP, SIDE, cups_on_gravel

WALL = np.hstack([CUP, CAT])


def run(segmenter, query, frames, period_s=0.125):
    stream = segmenter.stream(query)
    return [stream.step(rgb, i * period_s) for i, rgb in enumerate(frames)]


def outputs(results):
    return [
        (r.state, r.source, r.score, [i.id for i in r.instances], r.mask.tobytes()) for r in results
    ]


def centres(result):
    return [instance.centroid[0] for instance in result.instances]


def test_later_frames_change_no_earlier_output(segmenter):
    pan = [WALL[:, x : x + SIDE] for x in (SIDE, SIDE - 8, SIDE - 16, SIDE - 24)]
    whole = run(segmenter, "the cat", pan)
    changed = run(segmenter, "the cat", [*pan[:3], CUP])
    dropped = run(segmenter, "the cat", pan[:2])
    assert all(result.present for result in whole)
    assert whole[1].source is Source.TRACKED
    assert not changed[3].present
    assert outputs(changed[:3]) == outputs(whole[:3])
    assert outputs(dropped) == outputs(whole[:2])


@pytest.mark.parametrize(
    ("query", "rgb"),
    [
        ("a giraffe", CUP),
        ("the blue cat", CAT),
        ("the cup", np.full_like(CUP, 255)),
        ("the cup", np.zeros_like(CUP)),
        ("the largest object", np.full_like(CUP, 255)),
    ],
    ids=["not there", "near miss", "white", "black", "anything on white"],
)
def test_nothing_matches(segmenter, query, rgb):
    (result,) = run(segmenter, query, [rgb])
    assert (result.state, result.present, result.mask.any()) == (State.ABSENT, False, False)


def test_the_target_enters_after_twenty_frames_and_leaves(segmenter):
    frames = [CUP] * 20 + [WALL[:, x : x + SIDE] for x in (60, 120, 180, 240, 180, 120, 60, 0)]
    stream = segmenter.stream("the cat")
    stamps = [i / 40 for i in range(20)] + [0.5 + i / 4 for i in range(8)]
    results = [stream.step(rgb, stamp_s) for rgb, stamp_s in zip(frames, stamps, strict=True)]
    assert [r.state for r in results[:20]] == [State.ABSENT] * 20
    assert not any(r.mask.any() for r in results[:20])
    assert results[23].mask.mean() > 0.5
    assert results[-1].state is State.ABSENT


def test_position_passes_the_mask_to_a_newcomer(segmenter):
    alone, joined = run(
        segmenter, "the cup on the left", [cups_on_gravel(400), cups_on_gravel(60, 400)], 1
    )
    assert centres(alone) == [pytest.approx(480, abs=40)]
    assert centres(joined) == [pytest.approx(140, abs=40)]
    assert alone.instances[0].id != joined.instances[0].id


def test_queries_share_a_camera_and_do_not_affect_each_other(segmenter):
    frames = [cups_on_gravel(60 + 8 * i, 400) for i in range(2)]
    streams = [segmenter.stream(q) for q in ("the cups", "the moving cup", "the cup that is still")]
    camera = streams[0].new_camera()
    seen = [camera.observe(rgb, i / 8) for i, rgb in enumerate(frames)]
    both, moving, still = zip(*[[s.process(frame) for s in streams] for frame in seen], strict=True)
    assert len(both[1].instances) == 2
    assert moving[0].state is State.SEARCHING
    assert centres(moving[1]) == [pytest.approx(148, abs=40)]
    assert centres(still[1]) == [pytest.approx(480, abs=40)]
    assert outputs(still) == outputs(run(segmenter, "the cup that is still", frames))


def test_a_table_does_not_pass_for_what_is_on_it(segmenter):
    (result,) = run(segmenter, "something to drink from", [data.coffee()])
    assert result.present
    assert all(instance.box.width < 0.7 * result.shape[1] for instance in result.instances)


def test_an_event_that_is_not_tracked_is_unsupported_and_not_guessed(segmenter):
    (result,) = run(segmenter, "the cup that fell", [WALL])
    assert result.state is State.UNSUPPORTED
    assert "fell" in result.reason


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("la tasse à café", "English"),
        ("杯子 \\ {0} %s", "English"),
        ('{"op": "describe",', "JSON"),
    ],
)
def test_a_query_that_cannot_be_read_gets_no_mask(segmenter, query, cause):
    result = segmenter.stream(query).step(CUP, 0)
    assert (result.query, result.state, result.mask.any()) == (query, State.UNSUPPORTED, False)
    assert cause in result.reason
    assert draw(CUP, [result]).shape == CUP.shape


def test_control_tokens_in_a_query_stay_text(segmenter):
    verifier = segmenter.models.reasoner.models.verifier
    text = "<image><end_of_utterance><global-img>"
    before, after, end = verifier.template
    assert len(after) == 1  # A control token, as are the next two.
    assert not {before[-1], end[0]} & set(verifier.tokens(text))
    assert len(verifier.tokens(text)) > 9
