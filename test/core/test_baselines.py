import pytest

from harness.fakes import colour_segmenter, scene, scene_segmenter
from orvos_core.reasoners import Answer
from orvos_core.tools.evaluation.baselines import Baseline
from orvos_core.types.result import State

RED, NOTHING = scene(red=(9, 9, 40, 40)), scene()


def states(baseline, segmenter, images, step_s=1):
    stream = baseline.stream(segmenter.models, "red")
    return [stream.step(rgb, i * step_s).state for i, rgb in enumerate(images)]


@pytest.mark.parametrize("profile", [{}, {"checkpoint": "taught", "reason_period_s": 0}])
def test_once_tracks_through_losses_and_cuts_and_never_goes_stale(profile):
    segmenter, cut = colour_segmenter(**profile), scene(seed=1, red=(90, 60, 120, 90))
    camera = segmenter.stream().new_camera()
    assert camera.observe(NOTHING, 0).shot_id is not camera.observe(cut, 1).shot_id
    found = states(Baseline.ONCE, segmenter, [RED, NOTHING, cut], step_s=100)
    assert found == [State.PRESENT, State.ABSENT, State.PRESENT]
    assert segmenter.models.reasoner.stamps == [0]


def test_once_waits_for_a_decided_answer(monkeypatch):
    segmenter = colour_segmenter()
    reasoner, decide = segmenter.models.reasoner, segmenter.models.reasoner.decide
    monkeypatch.setattr(
        reasoner, "decide", lambda f, *rest: decide(f, *rest) if f.index else Answer(undecided=True)
    )
    found = states(Baseline.ONCE, segmenter, [RED] * 3)
    assert found == [State.SEARCHING, State.PRESENT, State.PRESENT]
    assert reasoner.stamps == [1]


def test_once_keeps_an_answer_of_nothing_until_a_reset():
    stream = Baseline.ONCE.stream(colour_segmenter().models, "red")
    assert [stream.step(rgb, t).present for t, rgb in enumerate([NOTHING, RED])] == [False, False]
    stream.reset()
    assert stream.step(RED, 2).present


def test_no_history_answers_each_time_from_a_fresh_state():
    segmenter = colour_segmenter()
    found = states(Baseline.NO_HISTORY, segmenter, [NOTHING, RED, RED])
    assert found == [State.ABSENT, State.PRESENT, State.PRESENT]
    assert [state.stamps for state in segmenter.models.reasoner.states] == [[0], [1], [2]]


def test_once_stops_the_scene_when_it_has_its_answer():
    segmenter, views = scene_segmenter(), [scene(red=(x, 9, x + 31, 40)) for x in (9, 12, 15)]
    assert states(Baseline.ONCE, segmenter, views) == [State.PRESENT] * 3
    assert segmenter.models.detect.stamps == segmenter.models.reasoner.stamps == [0]


def test_no_history_gives_each_answer_a_scene_of_two_frames_from_one_shot(monkeypatch):
    segmenter, trails = scene_segmenter(), []
    decide = segmenter.models.reasoner.decide

    def spy(frame, state, interrupt, context):
        trails.append([{step.stamp_s for step in one.trail} for one in context.scene.objects])
        return decide(frame, state, interrupt, context)

    monkeypatch.setattr(segmenter.models.reasoner, "decide", spy)
    views = [RED, RED, RED, scene(seed=1, red=(90, 60, 120, 90))]
    assert states(Baseline.NO_HISTORY, segmenter, views) == [State.PRESENT] * 4
    assert trails == [[{0}], [{0, 1}], [{1, 2}], [{3}]]


@pytest.mark.parametrize("baseline", Baseline)
def test_a_model_failure_is_an_error(baseline):
    segmenter = colour_segmenter()
    segmenter.models.reasoner.error = RuntimeError("broke")
    assert states(baseline, segmenter, [RED]) == [State.ERROR]
