"""A query over a sequence of frames: what both pacings share, and the lockstep one."""

import itertools
import logging
import math
import threading
from abc import ABC, abstractmethod
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

from orvos_core.api.camera import Camera
from orvos_core.api.errors import first_line
from orvos_core.api.lock import Lock
from orvos_core.api.result import Instance, Result, Source, State
from orvos_core.api.tracker import Tracker
from orvos_core.config.profiles import Profile
from orvos_core.config.queries import Query, clean_query
from orvos_core.geometry import Image
from orvos_core.reasoners import Answer, Reasoner
from orvos_core.runtime.watchdog import Watchdog
from orvos_core.video.depth import Depth
from orvos_core.video.frames import Frame

if TYPE_CHECKING:
    from orvos_core.perception.tracking.sam2 import Sam2

_log = logging.getLogger(__name__)
StreamT = TypeVar("StreamT", bound="Stream")


@dataclass(frozen=True)
class LoadedModels:
    """The weights and settings that streams share."""

    profile: Profile
    reasoner: Reasoner[Any]
    sam: "Sam2"
    weights: str = ""
    """A checkpoint's digest."""
    watchdog: Watchdog = field(default_factory=Watchdog)


@dataclass(frozen=True)
class Evidence:
    """The last answer, and the times of the frames that the reasoner and the tracker last saw."""

    answer: Answer
    """Its rivals have the stream's ids."""
    reasoned_s: float
    tracked_s: float


@dataclass
class Counts:
    """Frames that each model has processed. In live pacing it skips those that find it busy."""

    reasoned: int = 0
    tracked: int = 0


class Stream(ABC):
    """Frames in, one `Result` out for each, from the past alone. Call it from one thread."""

    def __init__(self, models: LoadedModels, query: str) -> None:
        self.counts = Counts()
        self._models = models
        self._query = Query(clean_query(query))
        self._reading = ""
        self._ids = itertools.count(1)
        self._camera = self.new_camera()
        self._state: Any = None
        self._sequence_id: object = None
        self._shot_id: object = None
        self._closing = threading.Event()
        self._lock: Lock | None = None
        self._frame: Frame | None = None

    @property
    def query(self) -> str:
        return self._query.text

    def set_query(self, query: str | Query) -> None:
        """Ask something else. Empty text clears the query; the same text changes nothing.

        Text that is too long or not UTF-8 raises `OrvosError`, and the old query stays. A `Query`
        with a refusal ends the old one, and every result is then `UNSUPPORTED`.
        """
        if isinstance(query, str):
            query = Query(clean_query(query))
        if query != self._query:
            self._query, self._lock, self._reading = query, None, ""
            self._forget()

    def lock(self, instance: Instance) -> None:
        """Follow one instance of the last result alone, until `unlock` or a new query.

        The reasoner is no longer asked. Once the instance is lost, every result is `ABSENT`.
        """
        self._lock = Lock(instance, self._frame)

    def unlock(self) -> None:
        """Go back to the query, which is answered afresh."""
        if self._lock:
            self._lock = None
            self._forget()

    def reset(self) -> None:
        """Forget all history and keep the query. A locked instance is lost."""
        if self._lock:
            self._lock.is_lost = True
        self._camera = self.new_camera()
        self._forget()

    def close(self) -> None:
        """Drop all history and any work under way."""
        self.set_query("")
        self._closing.clear()

    def interrupt(self) -> None:
        """From any thread, ahead of `close`: until then, a step that waits gives up as `ERROR`."""
        self._closing.set()

    def step(self, rgb: Image, stamp_s: float, depth: Depth | None = None) -> Result:
        """The result for an HxWx3 uint8 RGB image taken at `stamp_s`."""
        return self.process(self._camera.observe(rgb, stamp_s, depth))

    def process(self, frame: Frame) -> Result:
        """`step`, for streams that share a camera's work. Give each every frame, in order."""
        if self._query.refusal:
            return self._blank(frame, State.UNSUPPORTED, self._query.refusal)
        if not self.query:
            return self._blank(frame, State.NO_QUERY, "the query is empty")
        if frame.sequence_id is not self._sequence_id:
            self._sequence_id, self._state = (
                frame.sequence_id,
                self._models.reasoner.start(self.query),
            )
        if frame.shot_id is not self._shot_id:
            self._shot_id = frame.shot_id
            self._begin(Tracker(self._models.sam, self._ids))
        self._frame = frame
        return self._advance_locked(frame, self._lock) if self._lock else self._advance(frame)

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

    def _advance_locked(self, frame: Frame, lock: Lock) -> Result:
        result = self._blank(frame, State.ABSENT) if lock.is_lost else self._advance(frame)
        lock.is_lost |= result.state is State.ERROR
        if lock.admit(frame, result.instances) or result.state in (State.ERROR, State.STALE):
            return result
        how = "lost" if lock.is_lost else "out of sight"
        return self._blank(frame, State.ABSENT, f"the locked instance {lock.id} is {how}")

    def _forget(self) -> None:
        self._sequence_id = self._shot_id = self._state = self._frame = None
        self._begin(Tracker(self._models.sam, self._ids))

    def _blank(self, frame: Frame, state: State, reason: str = "") -> Result:
        return Result(
            self.query,
            frame.stamp_s,
            frame.shape,
            state,
            reason=reason,
            header=frame.header,
            reading=self._reading,
            locked=self._lock.id if self._lock else None,
        )

    def _result(
        self, frame: Frame, evidence: Evidence | None, instances: tuple[Instance, ...]
    ) -> Result:
        if evidence:
            self._reading = evidence.answer.reading
        if evidence is None or evidence.answer.undecided:
            return self._blank(frame, State.SEARCHING)
        reasoned_age = frame.time_s - evidence.reasoned_s
        tracked_age = frame.time_s - evidence.tracked_s
        if self._lock:
            instances = tuple(one for one in instances if one.id == self._lock.id)
        if reason := evidence.answer.unsupported:
            state = State.UNSUPPORTED
        elif reason := self._staleness(0 if self._lock else reasoned_age, tracked_age):
            state = State.STALE
        elif instances:
            state = State.PRESENT
        else:
            state, reason = State.ABSENT, _why_absent(evidence.answer)
        source = (
            Source.CARRIED if tracked_age else Source.TRACKED if reasoned_age else Source.REASONED
        )
        is_present = state is State.PRESENT
        return Result(
            self.query,
            frame.stamp_s,
            frame.shape,
            state,
            source,
            instances if is_present else (),
            reason,
            reasoned_age,
            tracked_age,
            frame.header,
            reading=self._reading,
            rivals=evidence.answer.rivals if is_present and not self._lock else (),
            locked=self._lock.id if self._lock else None,
        )

    def _staleness(self, reasoned_age: float, tracked_age: float) -> str:
        profile = self._models.profile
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
        try:
            with self._models.watchdog.watching():
                self._evidence = self._work(frame, self._evidence)
        except Exception as error:
            self._shot_id = None
            return self._blank(frame, State.ERROR, describe_failure(error))
        return self._result(frame, self._evidence, self._tracker.instances(frame))

    def _work(self, frame: Frame, last: Evidence | None) -> Evidence | None:
        lost = False
        if self._lock:
            self._tracker.keep_only(self._lock.id)
        if self._lock or self._models.profile.needs_tracker:
            lost = self._tracker.step(frame)
            self.counts.tracked += 1
        is_due = last is None or lost or last.answer.undecided or self._is_due(frame, last)
        if self._lock or not is_due:
            return last and Evidence(last.answer, last.reasoned_s, frame.time_s)
        answer = self._models.reasoner.decide(frame, self._state, self._between_steps)
        self.counts.reasoned += 1
        rivals = self._tracker.adopt(answer.referents, frame, frame, rivals=answer.rivals)
        return Evidence(replace(answer, rivals=rivals), frame.time_s, frame.time_s)

    def _between_steps(self) -> None:
        self._models.watchdog.beat()
        if self._closing.is_set():
            raise CancelledError

    def _is_due(self, frame: Frame, last: Evidence) -> bool:
        # A fixed grid keeps a camera's streams on the same frames, where they share work. The
        # small lead stops rounding in the stamps from pushing a turn to the next frame.
        period_s = self._models.profile.reason_period_s
        if not period_s:
            return True
        now, before = (math.floor((t + 1e-3) / period_s) for t in (frame.time_s, last.reasoned_s))
        return now > before


def _why_absent(answer: Answer) -> str:
    if answer.referents:
        return "the tracker has lost the target"
    return answer.reason or "nothing in view matches the query"


def describe_failure(error: Exception) -> str:
    """The `reason` of an `ERROR` result. The traceback goes to the debug log."""
    _log.debug("a model failed", exc_info=error)
    return f"{type(error).__name__}: {first_line(error)}"
