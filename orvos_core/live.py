"""Live pacing: every frame gets a result at once, while the models work on the newest they can."""

import math
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from orvos_core.camera import Camera, Frame, Picture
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
_WAYPOINT_PERIOD_S = 0.5
_WAYPOINTS = 24
_MIN_CATCH_UP_SPEED = 3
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
    recent: tuple[Frame, ...] = ()
    """Oldest first. Empty before the first frame and once the epoch is over."""
    flows: deque[tuple[int, Floats]] = field(
        default_factory=lambda: deque(maxlen=_MAX_CARRIED_FRAMES)
    )
    """Of the frames since the last that the tracker took."""
    waypoints: tuple[Frame, ...] = ()
    """A few frames of the last seconds, to follow a late answer's referent through."""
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

    def add(self, frame: Frame) -> None:
        if frame in self.recent[-1:]:  # Asked again, as after a lock.
            return
        if not self.recent:
            self.next_to_reason = self.next_to_track = frame.index
        if frame.flow is not None:
            self.flows.append((frame.index, frame.flow))
        if not self.waypoints or frame.time_s - self.waypoints[-1].time_s >= _WAYPOINT_PERIOD_S:
            # With pictures of their own: those that the models saw hold megabytes of features.
            bare = Picture(frame.rgb)
            self.waypoints = (*self.waypoints, replace(frame, picture=bare, scene=bare))[
                -_WAYPOINTS:
            ]
        self.recent = (*self.recent, frame)[-_CATCH_UP_FRAMES:]

    def between(self, first: Frame, last: Frame, budget_s: float) -> Iterator[Frame]:
        """Waypoints, spread so that a caller who works on each takes about `budget_s` in all."""
        span_s, due_s = last.time_s - first.time_s, first.time_s + _WAYPOINT_PERIOD_S / 2
        speed = max(span_s / budget_s, _MIN_CATCH_UP_SPEED)
        for frame in self.waypoints:
            if due_s <= frame.time_s < last.time_s - _WAYPOINT_PERIOD_S / 2:
                began = time.monotonic()
                yield frame
                due_s = frame.time_s + speed * (time.monotonic() - began)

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
        # A stopped job's traceback holds its epoch. The cycle would keep every frame in it.
        self._epoch.reasoning = self._epoch.tracking = None
        self._epoch = _Epoch(tracker)

    def _advance(self, frame: Frame) -> Result:
        try:
            self._collect()
        except Exception as error:
            self._begin(Tracker(self._parts.sam, self._ids))
            self._epoch.failure = describe_failure(error)
        epoch = self._epoch
        epoch.add(frame)
        instances = tuple(filter(None, (epoch.bring(one, frame) for one in epoch.carried)))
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
            and asked.scene is frame.scene
            and frame.time_s - asked.time_s < _STILL_SCENE_PERIOD_S
        )
        if not (epoch.reasoning or is_repeat or self._lock):
            epoch.asked = frame
            epoch.reasoning = self._workers.reason(partial(self._reason, epoch, self._state))
        if not epoch.tracking:
            while epoch.flows and epoch.flows[0][0] < epoch.next_to_track:
                epoch.flows.popleft()
            answered, epoch.answered = None if self._lock else epoch.answered, None
            if answered or epoch.evidence:
                only = self._lock.id if self._lock else None
                job = partial(self._track, epoch, answered, epoch.evidence, only)
                epoch.tracking = self._workers.track(job)

    def _reason(self, epoch: _Epoch, state: Any) -> _Answered:
        def interrupt() -> None:
            self._workers.give_way()
            self._parts.pulse.beat()
            epoch.frames()

        frame = self._workers.share(epoch.frames()[-1], epoch.next_to_reason)
        epoch.next_to_reason = frame.index + 1
        with self._parts.pulse.watching():
            return _Answered(frame, self._parts.reasoner.decide(frame, state, interrupt))

    def _track(
        self, epoch: _Epoch, answered: _Answered | None, evidence: Evidence | None, only: int | None
    ) -> _Tracked:
        earliest = max(epoch.next_to_track, answered.frame.index if answered else 0)
        frame, tracker = self._workers.share(epoch.frames()[-1], earliest), epoch.tracker
        epoch.next_to_track = frame.index + 1
        with self._parts.pulse.watching():
            if only is not None:
                tracker.keep_only(only)
            tracker.step(frame)
            if answered:
                budget_s = _CATCH_UP_S / max(len(answered.answer.referents), 1)
                between = partial(epoch.between, answered.frame, frame, budget_s)
                tracker.adopt(answered.answer.referents, answered.frame, frame, between)
                evidence = Evidence(answered.answer, answered.frame.time_s, frame.time_s)
        assert evidence
        instances = tracker.instances(frame)
        carried = [Carried(instance, frame, len(instances)) for instance in instances]
        # The masks are late by now. Catching up here leaves the camera's thread one short hop.
        since = [later for later in epoch.frames() if later.index > frame.index]
        for later in _at_most(_CATCH_UP_HOPS, since):
            for one in carried:
                epoch.bring(one, later)
        return _Tracked(frame, replace(evidence, tracked_s=frame.time_s), instances, carried)


def _at_most(count: int, frames: list[Frame]) -> list[Frame]:
    """Evenly spaced, and ending with the last."""
    return frames[:: -(math.ceil(len(frames) / count) or 1)][::-1]
