"""A query over a sequence of frames: what both pacings share, and the lockstep one."""

import itertools
import logging
import math
import threading
from abc import ABC, abstractmethod
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from orvos_core.camera import Camera, Frame
from orvos_core.config.profiles import Profile
from orvos_core.config.queries import clean_query
from orvos_core.errors import first_line
from orvos_core.geometry import Image
from orvos_core.reasoners import Answer, Reasoner
from orvos_core.result import Instance, Result, Source, State
from orvos_core.tracking.tracker import Tracker

if TYPE_CHECKING:
    from orvos_core.tracking.sam2 import Sam2

_log = logging.getLogger(__name__)
StreamT = TypeVar("StreamT", bound="Stream")


@dataclass(frozen=True)
class Parts:
    """The weights and settings that streams share."""

    profile: Profile
    reasoner: Reasoner[Any]
    sam: "Sam2"
    weights: str = ""
    """A checkpoint's digest."""


@dataclass(frozen=True)
class Evidence:
    """The last answer, and the times of the frames that the reasoner and the tracker last saw."""

    answer: Answer
    reasoned_s: float
    tracked_s: float


@dataclass
class Counts:
    """Frames that each model has processed. In live pacing it skips those that find it busy."""

    reasoned: int = 0
    tracked: int = 0


class Stream(ABC):
    """Frames in, one `Result` out for each, from the past alone. Call it from one thread."""

    def __init__(self, parts: Parts, query: str) -> None:
        self.counts = Counts()
        self._parts = parts
        self._query = clean_query(query)
        self._ids = itertools.count(1)
        self._camera = self.new_camera()
        self._state: Any = None
        self._take: object = None
        self._shot: object = None
        self._closing = threading.Event()

    @property
    def query(self) -> str:
        return self._query

    def set_query(self, query: str) -> None:
        """Ask something else. Empty text clears the query; the same text changes nothing."""
        query = clean_query(query)
        if query != self._query:
            self._query = query
            self._forget()

    def reset(self) -> None:
        """Forget all history and keep the query."""
        self._camera = self.new_camera()
        self._forget()

    def close(self) -> None:
        """Drop all history and any work under way."""
        self.set_query("")
        self._closing.clear()

    def interrupt(self) -> None:
        """From any thread, ahead of `close`: until then, a step that waits gives up as `ERROR`."""
        self._closing.set()

    def step(self, rgb: Image, stamp_s: float) -> Result:
        """The result for an HxWx3 uint8 RGB image taken at `stamp_s`."""
        return self.process(self._camera.observe(rgb, stamp_s))

    def process(self, frame: Frame) -> Result:
        """`step`, for streams that share a camera's work. Give each every frame, in order."""
        if not self._query:
            return self._blank(frame, State.NO_QUERY)
        if frame.take is not self._take:
            self._take, self._state = frame.take, self._parts.reasoner.start(self._query)
        if frame.shot is not self._shot:
            self._shot = frame.shot
            self._begin(Tracker(self._parts.sam, self._ids))
        return self._advance(frame)

    def new_camera(self) -> Camera:
        """A camera that suits this pacing, to feed `process`."""
        return Camera()

    def __enter__(self: StreamT) -> StreamT:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _begin(self, tracker: Tracker) -> None:
        """Drop the targets and any answer under way, and go on with this empty tracker."""

    @abstractmethod
    def _advance(self, frame: Frame) -> Result: ...

    def _forget(self) -> None:
        self._take = self._shot = self._state = None
        self._begin(Tracker(self._parts.sam, self._ids))

    def _blank(self, frame: Frame, state: State, reason: str = "") -> Result:
        return Result(self._query, frame.stamp_s, frame.shape, state, reason=reason)

    def _result(
        self, frame: Frame, evidence: Evidence | None, instances: tuple[Instance, ...]
    ) -> Result:
        if evidence is None or evidence.answer.undecided:
            return self._blank(frame, State.SEARCHING)
        reasoned_age = frame.time_s - evidence.reasoned_s
        tracked_age = frame.time_s - evidence.tracked_s
        if reason := evidence.answer.unsupported:
            state = State.UNSUPPORTED
        elif reason := self._staleness(reasoned_age, tracked_age):
            state = State.STALE
        else:
            state = State.PRESENT if instances else State.ABSENT
        source = (
            Source.CARRIED if tracked_age else Source.TRACKED if reasoned_age else Source.REASONED
        )
        shown = instances if state is State.PRESENT else ()
        return Result(
            self._query,
            frame.stamp_s,
            frame.shape,
            state,
            source,
            shown,
            reason,
            reasoned_age,
            tracked_age,
        )

    def _staleness(self, reasoned_age: float, tracked_age: float) -> str:
        profile = self._parts.profile
        for stage, age, limit in (
            ("reasoner", reasoned_age, profile.max_reasoned_age_s),
            ("tracker", tracked_age, profile.max_tracked_age_s),
        ):
            if age > limit:
                return f"the {stage}'s last frame is {age:.1f} s old, past the limit of {limit:g} s"
        return ""


class LockstepStream(Stream):
    """Finishes each frame before it returns, so the same input gives the same output."""

    _tracker: Tracker
    _evidence: Evidence | None

    def _begin(self, tracker: Tracker) -> None:
        self._tracker, self._evidence = tracker, None

    def _advance(self, frame: Frame) -> Result:
        last = self._evidence
        try:
            lost = False
            if self._parts.profile.needs_tracker:
                lost = self._tracker.step(frame)
                self.counts.tracked += 1
            if last is None or lost or last.answer.undecided or self._is_due(frame, last):
                answer = self._parts.reasoner.decide(frame, self._state, self._give_up_if_closing)
                self.counts.reasoned += 1
                self._tracker.adopt(answer.referents, frame, frame)
                self._evidence = Evidence(answer, frame.time_s, frame.time_s)
            else:
                self._evidence = Evidence(last.answer, last.reasoned_s, frame.time_s)
        except Exception as error:
            self._shot = None
            return self._blank(frame, State.ERROR, describe_failure(error))
        return self._result(frame, self._evidence, self._tracker.instances)

    def _give_up_if_closing(self) -> None:
        if self._closing.is_set():
            raise CancelledError

    def _is_due(self, frame: Frame, last: Evidence) -> bool:
        # A fixed grid keeps a camera's streams on the same frames, where they share work. The
        # small lead stops rounding in the stamps from pushing a turn to the next frame.
        period_s = self._parts.profile.reason_period_s
        if not period_s:
            return True
        now, before = (math.floor((t + 1e-3) / period_s) for t in (frame.time_s, last.reasoned_s))
        return now > before


def describe_failure(error: Exception) -> str:
    """The `reason` of an `ERROR` result. The traceback goes to the debug log."""
    _log.debug("a model failed", exc_info=error)
    return f"{type(error).__name__}: {first_line(error)}"
