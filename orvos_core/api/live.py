"""Live pacing: every frame gets a result at once, while the models work on the newest they can."""

import math
import time
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from orvos_core.api.camera import Camera
from orvos_core.api.result import Instance, Result, State
from orvos_core.api.stream import Evidence, LoadedModels, Stream, describe_failure
from orvos_core.api.tracker import Tracker
from orvos_core.perception.tracking.backlog import Backlog
from orvos_core.perception.tracking.carry import Carried
from orvos_core.reasoners import Answer
from orvos_core.runtime.workers import Ticket, Workers
from orvos_core.video.frames import Frame

_STILL_SCENE_PERIOD_S = 0.25
_CATCH_UP_S = 1.5
"""For all of an answer's referents. Every stream's tracking waits meanwhile."""


@dataclass(frozen=True)
class _Answered:
    frame: Frame
    answer: Answer


@dataclass(frozen=True)
class _Tracked:
    frame: Frame
    evidence: Evidence
    instances: tuple[Instance, ...]
    carried: list[Carried]


@dataclass(eq=False)
class _Epoch:
    """All that a new query, a reset, a rewind, a resize or a cut voids.

    A job holds its own epoch, so a late result has nowhere to land in a later one. The
    camera's thread writes every field but the two `next_to`; workers return their results.
    """

    tracker: Tracker
    backlog: Backlog = field(default_factory=Backlog)
    is_over: bool = False
    next_to_reason: int = 0
    next_to_track: int = 0
    """The lowest index of a frame that would be news to each worker."""
    reasoning: Future[_Answered] | None = None
    tracking: Future[_Tracked] | None = None
    asked: Frame | None = None
    answered: _Answered | None = None
    """Not yet given to the tracker."""
    evidence: Evidence | None = None
    carried: list[Carried] = field(default_factory=list)
    basis: Result | None = None
    tracked_frame: Frame | None = None
    """Held, so that other streams can still share it."""
    failure: str = ""

    def newest(self) -> Frame:
        if self.is_over:
            raise CancelledError
        return self.backlog.recent[-1]


class LiveStream(Stream):
    def __init__(self, models: LoadedModels, query: str, workers: Workers) -> None:
        super().__init__(models, query)
        self._workers = workers
        self._to_reason, self._to_track = Ticket(), Ticket()
        self._epoch = _Epoch(Tracker(models.sam, self._ids))

    def new_camera(self) -> Camera:
        return Camera(time.monotonic)

    def _begin(self, tracker: Tracker) -> None:
        self._epoch.is_over = True
        for job in (self._epoch.reasoning, self._epoch.tracking):
            if job:
                job.cancel()
        # A stopped job's traceback holds its epoch. The cycle would keep every frame in it.
        self._epoch.reasoning = self._epoch.tracking = None
        self._epoch = _Epoch(tracker)

    def _advance(self, frame: Frame) -> Result:
        try:
            self._collect()
        except Exception as error:
            self._begin(Tracker(self._models.sam, self._ids))
            self._epoch.failure = describe_failure(error)
        epoch = self._epoch
        if not epoch.backlog.recent:
            epoch.next_to_reason = epoch.next_to_track = frame.index
        epoch.backlog.add(frame)
        instances = tuple(filter(None, (epoch.backlog.bring(one, frame) for one in epoch.carried)))
        self._dispatch(frame)
        if epoch.failure:
            return self._blank(frame, State.ERROR, epoch.failure)
        return replace(self._result(frame, epoch.evidence, instances), basis=epoch.basis)

    def _collect(self) -> None:
        """Take in what the workers have finished, raising what they raised."""
        epoch = self._epoch
        if epoch.tracking and epoch.tracking.done():
            tracked, epoch.tracking = epoch.tracking.result(), None
            self.counts.tracked += 1
            epoch.evidence, epoch.carried, epoch.failure = tracked.evidence, tracked.carried, ""
            epoch.tracked_frame = tracked.frame
            epoch.basis = self._result(tracked.frame, tracked.evidence, tracked.instances)
        if epoch.reasoning and epoch.reasoning.done():
            epoch.answered, epoch.reasoning = epoch.reasoning.result(), None
            self.counts.reasoned += 1

    def _dispatch(self, frame: Frame) -> None:
        epoch, asked = self._epoch, self._epoch.asked
        is_repeat = (
            asked is not None
            and asked.keyframe is frame.keyframe
            and frame.time_s - asked.time_s < _STILL_SCENE_PERIOD_S
        )
        if not (epoch.reasoning or is_repeat or self._lock):
            epoch.asked = frame
            question = partial(self._reason, epoch, self._state)
            epoch.reasoning = self._workers.reasoner.submit(question, self._to_reason)
        if not epoch.tracking:
            reasoned_s = epoch.evidence.reasoned_s if epoch.evidence else -math.inf
            epoch.backlog.trim(epoch.next_to_track - 1, reasoned_s)
            answered, epoch.answered = None if self._lock else epoch.answered, None
            if answered or epoch.evidence:
                only = self._lock.id if self._lock else None
                job = partial(self._track, epoch, answered, epoch.evidence, only)
                epoch.tracking = self._workers.tracker.submit(job, self._to_track)

    def _reason(self, epoch: _Epoch, state: Any) -> _Answered:
        def interrupt() -> None:
            self._workers.give_way()
            self._models.watchdog.beat()
            epoch.newest()

        frame = self._workers.reasoner.share(epoch.newest(), epoch.next_to_reason)
        epoch.next_to_reason = frame.index + 1
        with self._models.watchdog.watching():
            return _Answered(frame, self._models.reasoner.decide(frame, state, interrupt))

    def _track(
        self, epoch: _Epoch, answered: _Answered | None, evidence: Evidence | None, only: int | None
    ) -> _Tracked:
        earliest = max(epoch.next_to_track, answered.frame.index if answered else 0)
        frame, tracker = self._workers.tracker.share(epoch.newest(), earliest), epoch.tracker
        epoch.next_to_track = frame.index + 1
        with self._models.watchdog.watching():
            if only is not None:
                tracker.keep_only(only)
            tracker.step(frame)
            if answered:
                answer = answered.answer
                budget_s = _CATCH_UP_S / max(len(answer.referents), 1)
                between = partial(epoch.backlog.between, answered.frame, frame, budget_s)
                rivals = tracker.adopt(
                    answer.referents, answered.frame, frame, between, answer.rivals
                )
                answer = replace(answer, rivals=rivals)
                evidence = Evidence(answer, answered.frame.time_s, frame.time_s)
        assert evidence
        instances = tracker.instances(frame)
        carried = epoch.backlog.catch_up(instances, frame)
        return _Tracked(frame, replace(evidence, tracked_s=frame.time_s), instances, carried)
