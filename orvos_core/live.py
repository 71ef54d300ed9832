"""Live pacing: every frame gets a result at once, while the models work on the newest they can."""

import math
import time
from collections import deque
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from orvos_core.camera import Camera, Frame
from orvos_core.geometry import Floats
from orvos_core.reasoners import Answer
from orvos_core.result import Instance, Result, State
from orvos_core.scheduling import Workers
from orvos_core.stream import Evidence, Parts, Stream, describe_failure
from orvos_core.tracking.carry import Carried
from orvos_core.tracking.tracker import Tracker

_MAX_CARRIED_FRAMES = 2048
_CATCH_UP_FRAMES = 12
_CATCH_UP_HOPS = 4
_STILL_SCENE_PERIOD_S = 0.25


@dataclass(frozen=True)
class _Answered:
    frame: Frame
    answer: Answer


@dataclass(frozen=True)
class _Tracked:
    evidence: Evidence
    carried: list[Carried]


@dataclass(eq=False)
class _Epoch:
    """All that a new query, a reset, a rewind, a resize or a cut voids.

    A job holds its own epoch, so a late result has nowhere to land in a later one. The
    camera's thread owns every field; workers read `recent` and `flows` and return their results.
    """

    tracker: Tracker
    recent: tuple[Frame, ...] = ()
    """Oldest first. Empty before the first frame and once the epoch is over."""
    flows: deque[tuple[int, Floats]] = field(
        default_factory=lambda: deque(maxlen=_MAX_CARRIED_FRAMES)
    )
    """Of the frames since the tracker's job was given out."""
    reasoning: Future[_Answered] | None = None
    tracking: Future[_Tracked] | None = None
    asked: Frame | None = None
    answered: _Answered | None = None
    """Not yet given to the tracker."""
    evidence: Evidence | None = None
    carried: list[Carried] = field(default_factory=list)
    failure: str = ""

    def frames(self) -> tuple[Frame, ...]:
        if not (frames := self.recent):
            raise CancelledError
        return frames

    def bring(self, carried: Carried, frame: Frame) -> Instance | None:
        flows = [flow for i, flow in self.flows.copy() if carried.index < i <= frame.index]
        return carried.advance(frame, flows)


class LiveStream(Stream):
    def __init__(self, parts: Parts, query: str, workers: Workers) -> None:
        super().__init__(parts, query)
        self._workers = workers
        self._epoch = _Epoch(Tracker(parts.sam, self._ids))

    def new_camera(self) -> Camera:
        return Camera(time.monotonic)

    def _begin(self, tracker: Tracker) -> None:
        self._epoch.recent = ()
        for job in (self._epoch.reasoning, self._epoch.tracking):
            if job:
                job.cancel()
        self._epoch = _Epoch(tracker)

    def _advance(self, frame: Frame) -> Result:
        try:
            self._collect()
        except Exception as error:
            self._begin(Tracker(self._parts.sam, self._ids))
            self._epoch.failure = describe_failure(error)
        epoch = self._epoch
        if frame.flow is not None:
            epoch.flows.append((frame.index, frame.flow))
        epoch.recent = (*epoch.recent, frame)[-_CATCH_UP_FRAMES:]
        instances = tuple(filter(None, (epoch.bring(one, frame) for one in epoch.carried)))
        self._dispatch(frame)
        if epoch.failure:
            return self._blank(frame, State.ERROR, epoch.failure)
        return self._result(frame, epoch.evidence, instances)

    def _collect(self) -> None:
        """Take in what the workers have finished, raising what they raised."""
        epoch = self._epoch
        if epoch.tracking and epoch.tracking.done():
            tracked, epoch.tracking = epoch.tracking.result(), None
            self.counts.tracked += 1
            epoch.evidence, epoch.carried, epoch.failure = tracked.evidence, tracked.carried, ""
        if epoch.reasoning and epoch.reasoning.done():
            epoch.answered, epoch.reasoning = epoch.reasoning.result(), None
            self.counts.reasoned += 1

    def _dispatch(self, frame: Frame) -> None:
        epoch, asked = self._epoch, self._epoch.asked
        is_repeat = (
            asked is not None
            and asked.scene is frame.scene
            and frame.time_s - asked.time_s < _STILL_SCENE_PERIOD_S
        )
        if not epoch.reasoning and not is_repeat:
            epoch.asked = frame
            epoch.reasoning = self._workers.reason(partial(self._reason, epoch, self._state))
        if not epoch.tracking:
            epoch.flows.clear()
            if epoch.answered or epoch.evidence:
                job = partial(_track, epoch, epoch.answered, epoch.evidence)
                epoch.tracking, epoch.answered = self._workers.track(job), None

    def _reason(self, epoch: _Epoch, state: Any) -> _Answered:
        def interrupt() -> None:
            self._workers.give_way()
            epoch.frames()

        frame = epoch.frames()[-1]
        return _Answered(frame, self._parts.reasoner.decide(frame, state, interrupt))


def _track(epoch: _Epoch, answered: _Answered | None, evidence: Evidence | None) -> _Tracked:
    frame = epoch.frames()[-1]
    epoch.tracker.step(frame)
    if answered:
        epoch.tracker.adopt(answered.answer.referents, answered.frame, frame)
        evidence = Evidence(answered.answer, answered.frame.time_s, frame.time_s)
    assert evidence
    instances = epoch.tracker.instances
    carried = [Carried(instance, frame, len(instances)) for instance in instances]
    # The masks are late by now. Catching up here leaves the camera's thread one short hop.
    since = [later for later in epoch.frames() if later.index > frame.index]
    stride = math.ceil(len(since) / _CATCH_UP_HOPS) or 1
    for later in reversed(since[::-stride]):
        for one in carried:
            epoch.bring(one, later)
    return _Tracked(replace(evidence, tracked_s=frame.time_s), carried)
