"""Nothing piles up. benchmarks/flat.py and benchmarks/soak.py measure the same in bytes."""

import gc
import itertools
import time

import pytest

from harness.fakes import colour_segmenter, scene, scene_segmenter, wait_for
from orvos_core.api.camera import CameraFrame
from orvos_core.tracking.mask_track import MaskTrack
from orvos_core.video.frames import Frame

VIEWS = [scene((64, 48), red=(x, 10, x + 8, 18), green=(50, 30, 60, 40)) for x in (0, 20, 40)]


def alive():
    return sum(type(thing) in (Frame, CameraFrame, MaskTrack) for thing in gc.get_objects())


@pytest.fixture(autouse=True)
def no_collector():
    """With torch loaded it runs so seldom that a cycle is as good as a leak."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("make", [colour_segmenter, scene_segmenter])
@pytest.mark.parametrize("pacing", ["lockstep", "live"])
def test_many_frames_with_new_prompts_and_a_hundred_queries_leave_nothing_behind(pacing, make):
    before, segmenter = alive(), make(reason_period_s=0)
    with segmenter.stream("red", pacing) as stream:
        for t, rgb in zip(range(50_000), itertools.cycle(VIEWS)):
            if t >= 600 and stream.counts.reasoned > 100:  # A busy machine's workers need longer.
                break
            if t < 500 and t % 5 == 0:
                stream.set_query(["green", "red"][t % 2])
            stream.step(rgb, t / 30)
            time.sleep(0.005 * (t >= 600))  # A loop that never waits starves the workers.
        assert stream.counts.reasoned > 100
        assert alive() - before < 80  # Three queues hold up to 52 frames while the models lag.
    wait_for(lambda: alive() - before <= 2)  # A worker may still hold its last job.


@pytest.mark.parametrize("model", ["detect", "reasoner", "sam"])
@pytest.mark.parametrize("pacing", ["lockstep", "live"])
def test_a_model_that_always_fails_leaves_nothing_behind(pacing, model, monkeypatch):
    before, segmenter, calls = alive(), scene_segmenter(reason_period_s=0), []

    def fail(frame):
        calls.append(frame.index)
        raise RuntimeError("out of memory")

    monkeypatch.setattr(getattr(segmenter.models, model), "enter", fail)
    with segmenter.stream("red", pacing) as stream:
        stamps = itertools.count(0, 1 / 30)
        wait_for(lambda: stream.step(VIEWS[0], next(stamps)) and len(calls) > 60)
        assert alive() - before < 30
