"""Live pacing: every frame gets a result at once, while the models work on the newest they can."""

import os
import sys
import time
from collections import deque
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

from orvos_core.camera import Camera, Frame
from orvos_core.geometry import Floats
from orvos_core.reasoners import Answer, Reasoner
from orvos_core.result import Result, State
from orvos_core.stream import Evidence, Parts, Stream, describe_failure
from orvos_core.tracking.carry import Carried
from orvos_core.tracking.tracker import Tracker

_WORKER_NICENESS = 10
_MAX_CARRIED_FRAMES = 2048


class Workers:
    """One thread for each model, serving every stream in turn."""

    def __init__(self) -> None:
        self.reasoner = ThreadPoolExecutor(1, "orvos-reasoner", _yield_to_the_camera)
        self.tracker = ThreadPoolExecutor(1, "orvos-tracker", _yield_to_the_camera)


def _yield_to_the_camera() -> None:
    if sys.platform == "linux":  # Elsewhere niceness belongs to the whole process.
        os.nice(_WORKER_NICENESS)


@dataclass(frozen=True)
class _Answered:
    frame: Frame
    answer: Answer


@dataclass(frozen=True)
class _Tracked:
    frame_index: int
    evidence: Evidence
    carried: list[Carried]


@dataclass(eq=False)
class _Epoch:
    """All that a new query, a reset, a rewind, a resize or a cut voids.

    A job holds its own epoch, so a late result has nowhere to land in a later one. The
    camera's thread owns every field; workers read `newest` and return their results.
    """

    tracker: Tracker
    newest: Frame | None = None
    """None before the first frame and once the epoch is over."""
    reasoning: Future[_Answered] | None = None
    tracking: Future[_Tracked] | None = None
    answered: _Answered | None = None
    """Not yet given to the tracker."""
    evidence: Evidence | None = None
    carried: list[Carried] = field(default_factory=list)
    flows: deque[tuple[int, Floats]] = field(
        default_factory=lambda: deque(maxlen=_MAX_CARRIED_FRAMES)
    )
    """Of the frames that came while the tracker's job was under way."""
    failure: str = ""

    def frame(self) -> Frame:
        if (frame := self.newest) is None:
            raise CancelledError
        return frame


class LiveStream(Stream):
    def __init__(self, parts: Parts, query: str, workers: Workers) -> None:
        super().__init__(parts, query)
        self._workers = workers
        self._epoch = _Epoch(Tracker(parts.sam, self._ids))

    def new_camera(self) -> Camera:
        return Camera(time.monotonic)

    def _begin(self, tracker: Tracker) -> None:
        self._epoch.newest = None
        for job in (self._epoch.reasoning, self._epoch.tracking):
            if job:
                job.cancel()
        self._epoch = _Epoch(tracker)

    def _advance(self, frame: Frame) -> Result:
        if frame.flow is not None:
            self._carry(frame.index, frame.flow)
        try:
            self._collect()
        except Exception as error:
            self._begin(Tracker(self._parts.sam, self._ids))
            self._epoch.failure = describe_failure(error)
        epoch = self._epoch
        epoch.newest = frame
        self._dispatch()
        if epoch.failure:
            return self._blank(frame, State.ERROR, epoch.failure)
        instances = (carried.instance() for carried in epoch.carried)
        return self._result(frame, epoch.evidence, tuple(filter(None, instances)))

    def _carry(self, index: int, flow: Floats) -> None:
        for carried in self._epoch.carried:
            carried.advance(flow)
        if self._epoch.tracking:
            self._epoch.flows.append((index, flow))

    def _collect(self) -> None:
        """Take in what the workers have finished, raising what they raised."""
        epoch = self._epoch
        if epoch.tracking and epoch.tracking.done():
            tracked, epoch.tracking = epoch.tracking.result(), None
            self.counts.tracked += 1
            for index, flow in epoch.flows:
                if index > tracked.frame_index:
                    for carried in tracked.carried:
                        carried.advance(flow)
            epoch.flows.clear()
            epoch.evidence, epoch.carried, epoch.failure = tracked.evidence, tracked.carried, ""
        if epoch.reasoning and epoch.reasoning.done():
            epoch.answered, epoch.reasoning = epoch.reasoning.result(), None
            self.counts.reasoned += 1

    def _dispatch(self) -> None:
        epoch = self._epoch
        if not epoch.reasoning:
            epoch.reasoning = self._workers.reasoner.submit(
                _reason, epoch, self._parts.reasoner, self._state
            )
        if not epoch.tracking and (epoch.answered or epoch.evidence):
            epoch.tracking = self._workers.tracker.submit(
                _track, epoch, epoch.answered, epoch.evidence
            )
            epoch.answered = None


def _reason(epoch: _Epoch, reasoner: Reasoner[Any], state: Any) -> _Answered:
    frame = epoch.frame()
    return _Answered(frame, reasoner.decide(frame, state, epoch.frame))


def _track(epoch: _Epoch, answered: _Answered | None, evidence: Evidence | None) -> _Tracked:
    frame = epoch.frame()
    epoch.tracker.step(frame)
    if answered:
        epoch.tracker.adopt(answered.answer.referents, answered.frame, frame)
        evidence = Evidence(answered.answer, answered.frame.time_s, frame.time_s)
    assert evidence
    carried = [Carried(instance) for instance in epoch.tracker.instances]
    return _Tracked(frame.index, replace(evidence, tracked_s=frame.time_s), carried)
