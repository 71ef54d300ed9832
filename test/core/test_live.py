import itertools
import time
from contextlib import ExitStack

import numpy as np
import pytest

from harness.fakes import colour_segmenter, mask_of, scene, scene_segmenter, wait_for
from orvos_core import Source, State
from orvos_core.types.geometry import mask_iou
from orvos_core.video.flow import Flow

BOTH = scene(red=(20, 20, 40, 40), green=(90, 60, 120, 90))
RESTLESS = [scene(red=(x, 20, x + 20, 40)) for x in (20, 21, 22, 23, 24)]


class Rig:
    """A live stream whose stamps advance by 1/30 s a frame, whatever the wall clock does."""

    def __init__(self, make, **profile):
        segmenter = make(**profile)
        self.reasoner, self.sam = segmenter.models.reasoner, segmenter.models.sam
        self.stream = segmenter.stream("red", "live")
        self.has_scene = bool(segmenter.models.detect)
        self.stamps = itertools.count(100, 1 / 30)
        self.results = []
        self.views = itertools.repeat(BOTH)

    def step(self, rgb=None):
        rgb = next(self.views) if rgb is None else rgb
        self.results.append(self.stream.step(rgb, next(self.stamps)))
        return self.results[-1]

    def until(self, state, rgb=None):
        wait_for(lambda: self.step(rgb).state is state)
        return self.results[-1]

    def hold(self, model, rgb=None):
        """Step until `model` is stuck in a call."""
        model.open.clear()
        calls = len(model.stamps)
        wait_for(lambda: self.step(rgb) and len(model.stamps) > calls)


@pytest.fixture(params=[colour_segmenter, scene_segmenter])
def make(request):
    return request.param


@pytest.fixture
def rig(request, make):
    rig = Rig(make, **getattr(request, "param", {}))
    yield rig
    rig.reasoner.open.set()
    rig.sam.open.set()
    rig.stream.close()


def test_no_frame_waits_for_the_models_and_they_skip_to_the_newest(rig):
    rig.hold(rig.reasoner)
    held = [rig.step() for _ in range(50)]
    assert {result.state for result in held} == {State.SEARCHING}
    rig.reasoner.open.set()
    result = rig.until(State.PRESENT)
    assert result.source is Source.CARRIED
    assert 0 < result.tracked_age < result.reasoned_age
    wait_for(lambda: rig.step() and len(rig.reasoner.stamps) > 2)
    # A scene may have been made while it was held.
    assert sum(s <= held[-1].stamp_s for s in rig.reasoner.stamps) <= 1 + rig.has_scene


def test_a_late_answer_is_brought_to_the_newest_frame(rig):
    wide = scene((480, 120), red=(110, 40, 150, 80))
    views = [wide[:, x : x + 160] for x in range(0, 81, 2)]
    rig.hold(rig.reasoner, views[0])
    for view in views[:20]:
        rig.step(view)
    rig.sam.open.clear()
    rig.reasoner.open.set()
    rig.hold(rig.sam, views[20])
    for view in views[20:]:
        rig.step(view)
    rig.sam.open.set()
    assert mask_iou(rig.until(State.PRESENT, views[-1]).mask, mask_of(views[-1], "red")) > 0.7


def test_an_answer_to_an_old_query_is_never_shown(rig):
    rig.until(State.PRESENT)
    rig.hold(rig.reasoner)
    rig.stream.set_query("green")
    rig.results.clear()
    assert rig.step().state is State.SEARCHING
    rig.reasoner.open.set()
    assert np.array_equal(rig.until(State.PRESENT).mask, mask_of(BOTH, "green"))
    assert all(
        r.query == "green" and not (r.mask & mask_of(BOTH, "red")).any() for r in rig.results
    )


@pytest.mark.parametrize("event", ["rewind", "reset", "cut"])
def test_a_pending_answer_does_not_outlive_its_history(rig, event):
    rig.hold(rig.reasoner)
    after = np.zeros_like(BOTH) if event == "cut" else scene()
    if event == "rewind":
        rig.stamps = itertools.count(10, 1 / 30)
    elif event == "reset":
        rig.stream.reset()
    rig.step(after)
    rig.reasoner.open.set()
    assert rig.until(State.ABSENT, after).query == "red"
    assert rig.sam.stamps == []
    assert len(rig.reasoner.states) == (1 if event == "cut" else 2)


def test_each_mask_has_its_own_frames_size_with_an_answer_pending(rig):
    for width, height in [(640, 480), (1280, 720), (481, 641)]:
        rgb = scene((width, height), red=(width // 2, height // 2, width - 50, height - 50))
        pending = rig.step(rgb)
        assert (pending.state, pending.mask.shape) == (State.SEARCHING, (height, width))
        rig.reasoner.open.set()
        assert np.array_equal(rig.until(State.PRESENT, rgb).mask, mask_of(rgb, "red"))
        rig.hold(rig.reasoner, rgb)


@pytest.mark.parametrize("rig", [{"max_reasoned_age_s": 2, "max_tracked_age_s": 1}], indirect=True)
@pytest.mark.parametrize(("model", "name"), [("reasoner", "reasoner"), ("sam", "tracker")])
def test_old_evidence_is_stale_and_shows_no_mask(rig, model, name):
    rig.views = itertools.cycle(RESTLESS)
    rig.until(State.PRESENT)
    rig.hold(getattr(rig, model))
    stale = rig.until(State.STALE)
    assert name in stale.reason
    assert "raise max_" in stale.reason
    assert not stale.present
    assert not stale.mask.any()
    getattr(rig, model).open.set()
    rig.until(State.PRESENT)


@pytest.mark.parametrize("rig", [{"max_tracked_age_s": 0.2}], indirect=True)
def test_zero_stamps_work_and_still_age(rig):
    rig.stamps, rig.views = itertools.repeat(0.0), itertools.cycle(RESTLESS)
    rig.until(State.PRESENT)
    rig.hold(rig.sam)
    assert rig.until(State.STALE).tracked_age > 0.2


@pytest.mark.parametrize("model", ["reasoner", "sam"])
def test_a_failing_model_gives_error_and_then_recovers(rig, model):
    rig.views = itertools.cycle(RESTLESS)
    rig.until(State.PRESENT)
    getattr(rig, model).error = RuntimeError("out of memory")
    assert "out of memory" in rig.until(State.ERROR).reason
    assert {rig.step().state for _ in range(10)} == {State.ERROR}
    getattr(rig, model).error = None
    rig.until(State.PRESENT)


def test_a_still_scene_is_asked_about_a_few_times_a_second(rig):
    rig.until(State.PRESENT)
    for _ in range(60):
        rig.step()
        time.sleep(0.002)
    assert len(rig.reasoner.stamps) <= 1 + len(rig.results) / 7


def test_a_stream_that_rewinds_while_it_waits_keeps_its_place_in_line():
    segmenter, view = colour_segmenter(), scene(red=(10, 10, 40, 40))
    reasoner = segmenter.models.reasoner
    reasoner.open.clear()
    with ExitStack() as stack:
        first, looping, last = (
            stack.enter_context(segmenter.stream("red", "live")) for _ in range(3)
        )
        first.step(view, 1)
        wait_for(lambda: reasoner.stamps)
        for stream, stamp_s in ((looping, 20), (last, 3), (looping, 2)):
            stream.step(view, stamp_s)
        reasoner.open.set()
        wait_for(lambda: len(reasoner.stamps) == 3)
    assert reasoner.stamps == [1, 2, 3]


def test_flow_is_computed_only_when_there_is_a_mask_to_carry(monkeypatch):
    measure, measured = Flow._measure, []
    size = 164, 120  # An earlier test's worker may still be measuring its own.

    def counted(flow):
        measured.extend([1] * (tuple(flow._size) == size))
        return measure(flow)

    monkeypatch.setattr(Flow, "_measure", counted)
    views = itertools.cycle(scene(size, red=(x, 20, x + 20, 40)) for x in (20, 22, 24, 22))
    stamps = itertools.count(0, 1 / 300)
    with colour_segmenter().stream("green", "live") as stream:
        wait_for(lambda: stream.step(next(views), next(stamps)).state is State.ABSENT)
        assert not measured
        stream.set_query("red")
        wait_for(lambda: stream.step(next(views), next(stamps)).present and measured)


def test_a_job_that_waited_for_another_stream_begins_on_the_newest_frame():
    segmenter = colour_segmenter()
    reasoner = segmenter.models.reasoner
    reasoner.open.clear()
    with segmenter.stream("red", "live") as first, segmenter.stream("red", "live") as second:
        first.step(BOTH, 1)
        wait_for(lambda: reasoner.stamps)
        for stamp_s in (2, 2.1, 2.2):
            second.step(BOTH, stamp_s)
        reasoner.open.set()
        wait_for(lambda: len(reasoner.stamps) == 2)
    assert reasoner.stamps == [1, 2.2]
