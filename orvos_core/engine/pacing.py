"""Where and when the models run. It is all that differs between the two pacings."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import TypeVar

from orvos_core.engine.models import LoadedModels
from orvos_core.engine.workers import Stage, Ticket, Workers
from orvos_core.video.frames import Frame
from orvos_core.video.stamps import has_ticked

T = TypeVar("T")
_STILL_SCENE_PERIOD_S = 0.25


class Lockstep:
    """Each job is done as it is given, so the same input gives the same output."""

    workers: Workers | None = None

    def __init__(self, models: LoadedModels, closing: threading.Event) -> None:
        """While `closing` is set, a job gives up between its steps."""
        self._models, self._closing = models, closing

    def submit(self, stage: Stage, job: Callable[[], T]) -> Future[T]:
        done: Future[T] = Future()
        try:
            done.set_result(self._watched(job))
        except Exception as error:
            done.set_exception(error)
        try:
            return done
        finally:
            del done  # A traceback holds this frame, and the cycle would keep the job's frames.

    def is_due(self, last: Frame, frame: Frame) -> bool:
        """Whether to look at `frame`, after `last`."""
        period_s = self._models.profile.reason_period_s
        return has_ticked(last.time_s, frame.time_s, period_s) or frame.is_abrupt()

    def pick(self, stage: Stage, newest: Frame, earliest: int) -> Frame:
        """The frame for a job that begins now: `newest`, or one from index `earliest` on."""
        return newest

    def between_steps(self, stage: Stage) -> None:
        self._models.watchdog.beat()
        if self._closing.is_set():
            raise CancelledError

    def _watched(self, job: Callable[[], T]) -> T:
        with self._models.watchdog.watching():
            return job()


class Live(Lockstep):
    """Jobs go to the workers, and the camera's thread never waits for one."""

    workers: Workers

    def __init__(self, models: LoadedModels, workers: Workers, closing: threading.Event) -> None:
        super().__init__(models, closing)
        self.workers = workers
        self._by_stage = {stage: workers[stage] for stage in Stage}
        if models.profile.uses_ground and models.profile.ground.server:
            self._by_stage[Stage.REASONER] = workers.extra_reasoner()
        self._tickets = {stage: Ticket() for stage in Stage}

    def submit(self, stage: Stage, job: Callable[[], T]) -> Future[T]:
        return self._by_stage[stage].submit(lambda: self._watched(job), self._tickets[stage])

    def is_due(self, last: Frame, frame: Frame) -> bool:
        is_same = last.keyframe is frame.keyframe
        return not is_same or frame.time_s - last.time_s >= _STILL_SCENE_PERIOD_S

    def pick(self, stage: Stage, newest: Frame, earliest: int) -> Frame:
        return self._by_stage[stage].share(newest, earliest)

    def between_steps(self, stage: Stage) -> None:
        self.workers.give_way(stage)
        self._models.watchdog.beat()


def pacing_for(models: LoadedModels, workers: Workers | None, closing: threading.Event) -> Lockstep:
    return Live(models, workers, closing) if workers else Lockstep(models, closing)
