"""Nothing piles up. benchmarks/flat.py and benchmarks/soak.py measure the same in bytes."""

import gc
import itertools
import time

import pytest

from orvos_core.api.tracker import _Target
from orvos_core.video.frames import Frame
from test.fakes import colour_segmenter, scene

VIEWS = [scene((64, 48), red=(x, 10, x + 8, 18), green=(50, 30, 60, 40)) for x in (0, 20, 40)]


def alive(*kinds):
    return sum(type(thing) in kinds for thing in gc.get_objects())


@pytest.fixture(autouse=True)
def no_collector():
    """With torch loaded it runs so seldom that a cycle is as good as a leak."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("pacing", ["lockstep", "live"])
def test_many_frames_with_new_prompts_and_a_hundred_queries_leave_nothing_behind(pacing):
    before, segmenter = alive(Frame, _Target), colour_segmenter(reason_period_s=0)
    with segmenter.stream("red", pacing) as stream:
        for t, rgb in zip(range(50_000), itertools.cycle(VIEWS)):
            if t >= 1500 and stream.counts.reasoned > 100:  # A busy machine's workers need longer.
                break
            if t < 500 and t % 5 == 0:
                stream.set_query(["green", "red"][t % 2])
            stream.step(rgb, t / 30)
        assert stream.counts.reasoned > 100
        assert alive(Frame, _Target) - before < 50
    time.sleep(0.1)  # A worker may still hold its last job.
    assert alive(Frame, _Target) - before <= 2
