import os
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from types import SimpleNamespace

import pytest
import torch

from orvos_core.engine.workers import Stage, Ticket, Workers
from orvos_core.runtime import watchdog


def standing():
    return torch.get_num_threads(), os.nice(0)


@pytest.mark.parametrize(("limit", "threads"), [(1, (1, 1)), (2, (1, 1)), (5, (2, 3))])
def test_the_workers_split_a_limit_and_leave_other_threads_alone(limit, threads):
    before, workers = standing(), Workers(limit)
    scene, reasoner, tracker = (
        workers[stage].submit(standing, Ticket()).result() for stage in Stage
    )
    assert (tracker[0], reasoner[0]) == threads
    assert scene == reasoner
    assert tracker[1] == reasoner[1] == min(before[1] + 10, 19)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(standing).result() == standing() == before


@pytest.mark.parametrize(
    ("limit", "first", "second"),
    [
        *((1, *pair) for pair in permutations(Stage, 2) if pair[0] is not Stage.TRACKER),
        (4, Stage.SCENE, Stage.REASONER),
        (4, Stage.REASONER, Stage.SCENE),
    ],
)
def test_a_stage_that_shares_cores_runs_only_when_the_other_gives_way(limit, first, second):
    workers, began, go, events = Workers(limit), threading.Event(), threading.Event(), []

    def reason():
        began.set()
        assert go.wait(20)
        events.append("a pass")
        while "a step" not in events:
            workers.give_way(first)
        events.append("the answer")

    answer = workers[first].submit(reason, Ticket())
    assert began.wait(20)
    step = workers[second].submit(lambda: events.append("a step"), Ticket())
    assert not threading.Event().wait(0.1)
    go.set()
    step.result(20), answer.result(20)
    assert events == ["a pass", "a step", "the answer"]


@pytest.mark.parametrize("other", [Stage.SCENE, Stage.REASONER])
def test_with_two_threads_the_tracker_never_waits_for_the_others(other):
    workers, stepped = Workers(2), threading.Event()
    answer = workers[other].submit(lambda: stepped.wait(20), Ticket())
    workers[Stage.TRACKER].submit(stepped.set, Ticket())
    assert answer.result()


def test_beside_a_gpu_every_worker_has_the_thread_count_of_the_warm_up():
    workers = Workers(limit=4 * torch.get_num_threads(), on_cuda=True)
    counts = {workers[stage].submit(torch.get_num_threads, Ticket()).result() for stage in Stage}
    assert counts == {torch.get_num_threads()}


def test_compiling_never_counts_as_a_hang(monkeypatch):
    clock, dog = SimpleNamespace(monotonic=lambda: now_s), watchdog.Watchdog()
    monkeypatch.setattr(watchdog, "time", clock)
    monkeypatch.setattr(watchdog, "_compiled_at", 0.0)
    now_s = 10
    with dog.watching():
        with watchdog.compiling():
            now_s += 500
            assert dog.silence_s == 0
        now_s += 7
        assert dog.silence_s == 7
