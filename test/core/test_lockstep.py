import numpy as np
import pytest

from harness.fakes import colour_segmenter, mask_of, scene
from orvos_core import OrvosError, Source, State

RED = scene(red=(20, 20, 40, 40))
BOTH = scene(red=(20, 20, 40, 40), green=(90, 60, 120, 90))


def test_the_reasoner_follows_the_stamps_and_the_tracker_fills_in():
    stream = colour_segmenter(reason_period_s=0.3).stream("red")
    results = [stream.step(RED, 1.7e9 + i / 10) for i in range(7)]
    assert [r.source is Source.REASONED for r in results] == [1, 0, 0, 1, 0, 0, 1]
    assert results[2].source is Source.TRACKED
    assert (results[2].reasoned_age, results[2].tracked_age) == (pytest.approx(0.2, abs=1e-3), 0)
    assert {r.instances[0].id for r in results} == {1}
    instance = results[0].instances[0]
    assert (instance.box, instance.area, instance.centroid) == ((20, 20, 40, 40), 400, (29.5, 29.5))


@pytest.mark.parametrize(
    "change", [scene(), scene(seed=1, red=(90, 20, 110, 40))[::-1] // 255 * 255]
)
def test_a_loss_or_a_cut_asks_the_reasoner_at_once(change):
    stream = colour_segmenter(reason_period_s=10).stream("red")
    stream.step(RED, 0)
    result = stream.step(change, 0.1)
    assert result.source is Source.REASONED
    assert np.array_equal(result.mask, mask_of(change, "red"))


def test_ids_are_not_reused():
    stream = colour_segmenter().stream("red")
    ids = [i.id for t, rgb in enumerate([RED, scene(), RED]) for i in stream.step(rgb, t).instances]
    stream.reset()
    assert [*ids, stream.step(RED, 0).instances[0].id] == [1, 2, 3]


def test_a_query_can_change_repeat_and_clear():
    segmenter = colour_segmenter(reason_period_s=10)
    stream = segmenter.stream()
    assert stream.step(BOTH, 0).state is State.NO_QUERY
    for t, query in enumerate(["red", " \x1b[31mred\x00\n", "green"], 1):
        stream.set_query(query)
        assert np.array_equal(stream.step(BOTH, t).mask, mask_of(BOTH, stream.query))
    assert segmenter.models.reasoner.stamps == [1, 3]
    with pytest.raises(OrvosError, match="limit is 500"):
        stream.set_query("x" * 501)
    assert stream.step(BOTH, 4).query == "green"
    stream.set_query("")
    assert not stream.step(BOTH, 5).mask.any()


def test_a_rewind_clears_history_and_keeps_the_query():
    segmenter = colour_segmenter()
    stream = segmenter.stream("red")
    assert all(stream.step(RED, t).present for t in (10, 11, 12, 10, 11))
    assert [state.stamps for state in segmenter.models.reasoner.states] == [[10, 11, 12], [10, 11]]


def test_zero_stamps_keep_the_reasoner_deciding():
    stream = colour_segmenter().stream("red")
    results = [stream.step(rgb, 0) for rgb in [scene()] * 5 + [RED] * 10]
    assert (results[4].state, results[-1].state) == (State.ABSENT, State.PRESENT)


def test_an_unsupported_query_is_not_absent():
    result = colour_segmenter().stream("mauve").step(RED, 0)
    assert (result.state, result.reason, result.present) == (
        State.UNSUPPORTED,
        "not a colour",
        False,
    )


def test_a_failing_model_gives_error_and_then_recovers():
    segmenter = colour_segmenter()
    stream = segmenter.stream("red")
    stream.step(RED, 0)
    segmenter.models.sam.error = MemoryError("full")
    failed = stream.step(scene(red=(22, 20, 42, 40)), 0.13)
    assert (failed.state, failed.reason, failed.mask.any()) == (
        State.ERROR,
        "MemoryError: full",
        False,
    )
    segmenter.models.sam.error = None
    assert stream.step(RED, 0.14).present
