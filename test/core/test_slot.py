"""A job has the inputs that it was queued with, and a later one takes its place in the line."""

import threading
import weakref
from concurrent.futures import CancelledError

import pytest

from harness.fakes import colour_segmenter, scene, wait_for
from orvos_core.engine.pacing import pacing_for
from orvos_core.engine.slot import Slot
from orvos_core.engine.workers import Stage, Workers


@pytest.fixture
def slots():
    """Three on one worker. The first holds it until the event is set."""
    models, workers, go = colour_segmenter().models, Workers(), threading.Event()
    slots = [Slot(pacing_for(models, workers, threading.Event()), Stage.REASONER) for _ in range(3)]
    began = threading.Event()
    slots[0].submit(lambda interrupt: began.set() or (go.wait(20) and interrupt()))
    assert began.wait(20)
    yield *slots, go
    go.set()


def test_a_job_that_is_queued_again_keeps_its_place_and_frees_its_old_inputs(slots):
    running, early, late, go = slots
    served, frame = [], scene()
    early.submit(lambda _, held=frame: served.append("the old frame"))
    late.submit(lambda _: served.append("late") or True)
    old, frame = weakref.ref(frame), None
    assert early.withdraw()
    assert not running.withdraw()
    early.submit(lambda _: served.append("the new frame"))
    assert old() is None
    go.set()
    wait_for(late.take)
    assert served == ["the new frame", "late"]


def test_a_dropped_job_stops_at_its_next_step_and_gives_nothing(slots):
    running, other, _, go = slots
    future = running._future
    running.drop()
    other.submit(lambda _: True)
    go.set()
    wait_for(other.take)
    assert isinstance(future.exception(), CancelledError)
    assert (running.take(), running.is_busy) == (None, False)
