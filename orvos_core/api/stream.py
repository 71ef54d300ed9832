"""A query over a sequence of frames."""

import itertools
from dataclasses import replace
from typing import Any, TypeVar

from orvos_core.api.camera import Camera, CameraFrame
from orvos_core.api.epoch import Counts, Epoch, Tracked
from orvos_core.api.lock import Lock
from orvos_core.api.models import LoadedModels, describe_failure
from orvos_core.api.pacing import pacing_for
from orvos_core.api.result import Instance, Result, Source, State
from orvos_core.config.queries import Query, clean_query
from orvos_core.geometry import Image
from orvos_core.reasoners import Answer
from orvos_core.runtime.workers import Workers
from orvos_core.video.depth import Depth
from orvos_core.video.frames import Frame

StreamT = TypeVar("StreamT", bound="Stream")
_OWN_IDS = 1_000_000_000
"""Where a stream's ids begin beside a camera's, so that no other query can change either."""


class Stream:
    """Frames in, one `Result` out for each, from the past alone. Call it from one thread.

    With `workers` it is live, and never waits for a model.
    """

    def __init__(self, models: LoadedModels, query: str, workers: Workers | None = None) -> None:
        self.counts = Counts()
        self._models, self._pacing = models, pacing_for(models, workers)
        self._query = Query(clean_query(query))
        self._reading = self._failure = ""
        self._ids = itertools.count(1 + _OWN_IDS * bool(models.detect))
        self.camera = self.new_camera()
        """The one that `step` feeds. It keeps its scene across queries."""
        self._state: Any = None
        self._epoch: Epoch | None = None
        self._basis: tuple[Tracked, Result] | None = None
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
        """Forget all history, with its own camera's scene, and keep the query. A lock is lost."""
        if self._lock:
            self._lock.is_lost = True
        self.camera.reset()
        self._forget()

    def close(self) -> None:
        """Drop all history and any work under way."""
        self.set_query("")
        self.camera.close()
        self._pacing.closing.clear()

    def interrupt(self) -> None:
        """From any thread, ahead of `close`: until then, a step that waits gives up as `ERROR`."""
        self.camera.interrupt()
        self._pacing.closing.set()

    def step(self, rgb: Image, stamp_s: float, depth: Depth | None = None) -> Result:
        """The result for an HxWx3 uint8 RGB image taken at `stamp_s`."""
        return self.process(self.camera.observe(rgb, stamp_s, depth))

    def process(self, frame: CameraFrame) -> Result:
        """`step`, for streams that share a camera's work. Give each every frame, in order."""
        if self._query.refusal:
            return self._blank(frame, State.UNSUPPORTED, self._query.refusal)
        if not self.query:
            return self._blank(frame, State.NO_QUERY, "the query is empty")
        last, self._frame = self._frame, frame.plain
        if not last or last.sequence_id is not frame.sequence_id:
            self._state, self._failure = self._models.reasoner.start(self.query, self._ids), ""
        if not last or last.shot_id is not frame.shot_id:
            self._end_epoch()
        return self._advance_locked(frame, self._lock) if self._lock else self._advance(frame)

    def new_camera(self) -> Camera:
        """A camera that suits this pacing, to feed `process`."""
        return Camera(self._models, self._pacing.workers)

    def __enter__(self: StreamT) -> StreamT:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _advance(self, frame: CameraFrame) -> Result:
        watched = frame.camera.scene_for(frame, self._models)
        if watched and watched.failure:
            return self._fail(frame, watched.failure)
        epoch = self._epoch = self._epoch or Epoch(
            self._models, self._pacing, self._state, self._ids, self.counts
        )
        try:
            instances = epoch.step(frame.plain, watched, self._lock.id if self._lock else None)
        except Exception as error:
            return self._fail(frame, describe_failure(error))
        if not (tracked := epoch.tracked):
            return self._blank(
                frame, State.ERROR if self._failure else State.SEARCHING, self._failure
            )
        self._failure, result = "", self._result(frame, tracked, instances)
        if not self._pacing.workers:
            return result
        if not (self._basis and self._basis[0] is tracked):
            self._basis = tracked, self._result(tracked.frame, tracked, tracked.instances)
        return replace(result, basis=self._basis[1])

    def _advance_locked(self, frame: CameraFrame, lock: Lock) -> Result:
        result = self._blank(frame, State.ABSENT) if lock.is_lost else self._advance(frame)
        lock.is_lost |= result.state is State.ERROR
        if lock.admit(frame, result.instances) or result.state in (State.ERROR, State.STALE):
            return result
        how = "lost" if lock.is_lost else "out of sight"
        return self._blank(frame, State.ABSENT, f"the locked instance {lock.id} is {how}")

    def _fail(self, frame: Frame, failure: str) -> Result:
        """Every result says so, until the models next answer."""
        self._end_epoch()
        self._failure = failure
        return self._blank(frame, State.ERROR, failure)

    def _forget(self) -> None:
        self._state = self._frame = None
        self._end_epoch()

    def _end_epoch(self) -> None:
        if self._epoch:
            self._epoch.close()
        self._epoch = self._basis = None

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

    def _result(self, frame: Frame, tracked: Tracked, instances: tuple[Instance, ...]) -> Result:
        answer = tracked.answer
        self._reading = answer.reading
        if answer.undecided:
            return self._blank(frame, State.SEARCHING)
        reasoned_age = frame.time_s - tracked.reasoned_s
        tracked_age = frame.time_s - tracked.frame.time_s
        if self._lock:
            instances = tuple(one for one in instances if one.id == self._lock.id)
        if reason := answer.unsupported:
            state = State.UNSUPPORTED
        elif reason := self._staleness(0 if self._lock else reasoned_age, tracked_age):
            state = State.STALE
        elif instances:
            state = State.PRESENT
        else:
            state, reason = State.ABSENT, _why_absent(answer)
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
            rivals=answer.rivals if is_present and not self._lock else (),
            locked=self._lock.id if self._lock else None,
            near_miss=_near_miss(answer) if state is State.ABSENT else 0.0,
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


def _near_miss(answer: Answer) -> float:
    return max((referent.score for referent in answer.referents), default=answer.near_miss)


def _why_absent(answer: Answer) -> str:
    if answer.referents:
        return "the tracker has lost the target"
    return answer.reason or "nothing in view matches the query"
