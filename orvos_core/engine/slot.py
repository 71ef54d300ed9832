"""One job at a time, for one owner on one stage."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import Generic, TypeVar

from orvos_core.engine.pacing import Lockstep
from orvos_core.engine.workers import Stage

T = TypeVar("T")
Interrupt = Callable[[], object]
"""A job calls it between slow steps. It raises once the job has been dropped."""


class Slot(Generic[T]):
    """A job is given all its inputs when it is queued, and reads nothing else that changes.

    So that it does not begin on an old frame, its owner withdraws it on each new one and queues
    another, which has the same place in the line. Only the camera's thread calls these methods.
    """

    def __init__(self, pacing: Lockstep, stage: Stage) -> None:
        self._pacing, self._stage = pacing, stage
        self._future: Future[T] | None = None
        self._dropped = threading.Event()

    @property
    def is_busy(self) -> bool:
        """From `submit` until the job is taken, withdrawn or dropped."""
        return self._future is not None

    def submit(self, job: Callable[[Interrupt], T]) -> None:
        self._dropped = threading.Event()
        interrupt = partial(_interrupt, self._pacing, self._stage, self._dropped)
        self._future = self._pacing.submit(self._stage, partial(job, interrupt))

    def withdraw(self) -> bool:
        """Take back a job that has not begun. False if there is none."""
        if is_withdrawn := bool(self._future and self._future.cancel()):
            self._future = None
        return is_withdrawn

    def take(self) -> T | None:
        """The job's result, once it has one. Raises what the job raised."""
        if not (self._future and self._future.done()):
            return None
        try:
            return self._future.result()
        finally:
            self._future = None

    def drop(self) -> None:
        """A job that has begun stops at its next step, and its result has nowhere to land."""
        self.withdraw()
        self._dropped.set()
        self._future = None


def _interrupt(pacing: Lockstep, stage: Stage, dropped: threading.Event) -> None:
    pacing.between_steps(stage)
    if dropped.is_set():
        raise CancelledError
