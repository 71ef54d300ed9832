"""Shares the cores between the camera's thread, the scene, the reasoner and the tracker."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeVar
from weakref import ref

from orvos_core.runtime.turns import Turns, give_way
from orvos_core.video.frames import Frame

T = TypeVar("T")

_NICENESS = 10
_REMEMBERED_PICKS = 16


class Stage(Enum):
    SCENE = "scene"
    REASONER = "reasoner"
    TRACKER = "tracker"


_SLICES_S = {Stage.SCENE: 0.02, Stage.REASONER: 0.6}
"""How long each works before it lets the other in. Most answers fit in one slice."""


class Workers:
    """One thread for each stage, serving every camera and stream, below the camera's priority.

    The scene and the reasoner take turns, and the tracker runs beside them. Each computes on all
    cores, so that one open copy of a graph serves them all. Under a `limit` the tracker has half
    and the others the rest, and with a limit of one all three take turns.
    """

    def __init__(self, limit: int | None = None, on_cuda: bool = False) -> None:
        """`on_cuda` all keep the warm-up's count, as `torch.compile` compiles again for another."""
        import torch  # Slow to import, which --help should not wait for.

        tracker = others = torch.get_num_threads()
        if limit and not on_cuda:
            tracker = max(limit // 2, 1)
            others = max(limit - tracker, 1)
        self._turns, self._slices_s = Turns(1), {} if limit == 1 else _SLICES_S
        self._threads = others
        self._workers = {stage: Worker(stage, others, self._turns) for stage in _SLICES_S}
        turns = self._turns if limit == 1 else Turns(1)
        self._workers[Stage.TRACKER] = Worker(Stage.TRACKER, tracker, turns)

    def __getitem__(self, stage: Stage) -> "Worker":
        return self._workers[stage]

    def extra_reasoner(self) -> "Worker":
        """For one stream whose answers wait for a server. It takes turns with the rest."""
        return Worker(Stage.REASONER, self._threads, self._turns)

    def give_way(self, stage: Stage) -> None:
        """Called by a long job between its steps."""
        give_way(self._slices_s.get(stage, 0))


@dataclass(eq=False)
class Ticket:
    """A stream's place in a worker's line. It outlives a job that is cancelled while it waits."""

    served_at: float = field(default_factory=time.monotonic)


class Worker:
    """A thread that serves whoever has gone longest without."""

    def __init__(self, stage: Stage, threads: int, turns: Turns) -> None:
        self._thread = ThreadPoolExecutor(1, f"orvos-{stage.value}", _settle, (threads,))
        self._turns = turns
        self._line: dict[Ticket, tuple[Callable[[], Any], Future[Any]]] = {}
        self._line_lock = threading.Lock()
        self._picks: deque[ref[Frame]] = deque(maxlen=_REMEMBERED_PICKS)

    def submit(self, job: Callable[[], T], ticket: Ticket) -> Future[T]:
        """It replaces any job that waits with this ticket."""
        future: Future[T] = Future()
        with self._line_lock:
            if ticket in self._line:
                self._line[ticket][1].cancel()
            else:
                self._thread.submit(self._turns.run, self._serve)
            self._line[ticket] = job, future
        return future

    def share(self, newest: Frame, earliest: int) -> Frame:
        """The frame for the running job: one just seen for another stream, or `newest`.

        So a camera's streams share each pass of an encoder. `earliest` is the lowest index wanted.
        """
        for pick in reversed(self._picks):
            if (frame := pick()) and frame.shot_id is newest.shot_id:
                if earliest <= frame.index <= newest.index:
                    return frame
                break
        self._picks.append(ref(newest))
        return newest

    def _serve(self) -> None:
        with self._line_lock:
            ticket = min(self._line, key=lambda ticket: ticket.served_at)
            job, future = self._line.pop(ticket)
        if not future.set_running_or_notify_cancel():
            return
        ticket.served_at = time.monotonic()
        try:
            result = job()
            ticket.served_at = time.monotonic()
            future.set_result(result)
        except Exception as error:
            future.set_exception(error)
            del future  # The traceback holds this frame.


def limit_threads(limit: int) -> None:
    """For the whole process."""
    import cv2
    import torch

    torch.set_num_threads(limit)
    cv2.setNumThreads(1)


def _settle(threads: int) -> None:
    import torch

    if sys.platform == "linux":  # Elsewhere niceness belongs to the whole process.
        os.nice(_NICENESS)
    # A thread's first call takes the process's count. Setting one also changes what later
    # threads start from, so a passing thread puts that back.
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    restore = threading.Thread(target=torch.set_num_threads, args=[before])
    restore.start()
    restore.join()
