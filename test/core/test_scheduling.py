import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from orvos_core.runtime.workers import Ticket, Workers


def standing():
    return torch.get_num_threads(), os.nice(0)


@pytest.mark.parametrize(("limit", "threads"), [(1, (1, 1)), (2, (1, 1)), (5, (2, 3))])
def test_the_workers_split_a_limit_and_leave_other_threads_alone(limit, threads):
    before, workers = standing(), Workers(limit)
    tracker, reasoner = (
        worker.submit(standing, Ticket()).result() for worker in (workers.tracker, workers.reasoner)
    )
    assert (tracker[0], reasoner[0]) == threads
    assert tracker[1] == reasoner[1] == min(before[1] + 10, 19)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(standing).result() == standing() == before


def test_with_one_thread_the_tracker_runs_only_when_the_reasoner_gives_way():
    workers, began, go, events = Workers(1), threading.Event(), threading.Event(), []

    def reason():
        began.set()
        assert go.wait(20)
        events.append("a pass")
        while "a step" not in events:
            workers.give_way()
        events.append("the answer")

    answer = workers.reasoner.submit(reason, Ticket())
    assert began.wait(20)
    step = workers.tracker.submit(lambda: events.append("a step"), Ticket())
    assert not threading.Event().wait(0.1)
    go.set()
    step.result(20), answer.result(20)
    assert events == ["a pass", "a step", "the answer"]


def test_otherwise_the_tracker_never_waits_for_the_reasoner():
    workers, stepped = Workers(2), threading.Event()
    answer = workers.reasoner.submit(lambda: stepped.wait(20), Ticket())
    workers.tracker.submit(stepped.set, Ticket())
    assert answer.result()
