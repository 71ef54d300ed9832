"""A query over a sequence of frames."""

import itertools
import threading
from dataclasses import replace
from typing import Any, TypeVar

from orvos_core.api.camera import Camera, CameraFrame
from orvos_core.config.queries import Query, clean_query
from orvos_core.engine.epoch import Counts, Epoch, Tracked
from orvos_core.engine.locator import Locator
from orvos_core.engine.lock import Lock
from orvos_core.engine.models import LoadedModels, describe_failure
from orvos_core.engine.pacing import pacing_for
from orvos_core.engine.watcher import Watched
from orvos_core.engine.workers import Workers
from orvos_core.reasoners import Answer
from orvos_core.types.geometry import Image
from orvos_core.types.result import Instance, Result, Source, State
from orvos_core.types.surface import Pose
from orvos_core.video.depth import Depth
from orvos_core.video.frames import Frame

StreamT = TypeVar("StreamT", bound="Stream")
_OWN_IDS = 1_000_000_000
"""Where a stream's ids begin beside a camera's, so that no other query can change either."""
_FILLS_THE_VIEW = 0.9
_BLOCKED = "the view is blocked or blank"
_REPEATED = "the camera has repeated its last stamp, so this frame is not new"


class Stream:
    """Frames in, one `Result` out for each, from the past alone. Call it from one thread.

    With `workers` it is live, and never waits for a model.
    """

    def __init__(self, models: LoadedModels, query: str, workers: Workers | None = None) -> None:
        self.counts = Counts()
        self._closing = threading.Event()
        self._models, self._pacing = models, pacing_for(models, workers, self._closing)
        self._query = Query(clean_query(query))
        models.demand.queries += bool(self.query)
        self._reading = self._failure = ""
        self._ids = itertools.count(1 + _OWN_IDS * bool(models.detect))
        self.camera = self.new_camera()
        """The one that `step` feeds. It keeps its scene across queries."""
        self._state: Any = None
        self._epoch: Epoch | None = None
        self._basis: tuple[Tracked, Result] | None = None
        self._locator = Locator()
        self._lock: Lock | None = None
        self._frame: Frame | None = None
        self._is_repeat = self._is_unlocked = False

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
            self._models.demand.queries += bool(query.text)
            self._query, self._lock, self._reading = query, None, ""
            self._forget()

    def lock(self, instance: Instance) -> None:
        """Follow one instance of the last result alone, until `unlock` or a new query.

        While it is out of sight every result is `ABSENT`, until the scene knows it again.
        """
        is_own = instance.id > _OWN_IDS
        self._lock, self._is_unlocked = Lock(instance, self._frame, self._reading, is_own), False

    def unlock(self) -> None:
        """Go back to the query, which is answered afresh."""
        if self._lock:
            # Its track is kept until the next frame, for another lock.
            self._lock, self._is_unlocked = None, True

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
        self._closing.clear()

    def interrupt(self) -> None:
        """From any thread, ahead of `close`: until then, a step that waits gives up as `ERROR`."""
        self.camera.interrupt()
        self._closing.set()

    def step(
        self, rgb: Image, stamp_s: float, depth: Depth | None = None, pose: Pose | None = None
    ) -> Result:
        """The result for an HxWx3 uint8 RGB image taken at `stamp_s`."""
        return self.process(self.camera.observe(rgb, stamp_s, depth, pose=pose))

    def process(self, frame: CameraFrame) -> Result:
        """`step`, for streams that share a camera's work. Give each every frame, in order."""
        if self._query.refusal:
            return self._blank(frame, State.UNSUPPORTED, self._query.refusal)
        if not self.query:
            return self._blank(frame, State.NO_QUERY, "the query is empty")
        if self._is_unlocked:
            self._forget()
        last, self._frame = self._frame, frame.plain
        if last is not frame.plain:
            self._is_repeat = bool(last and frame.index and last.stamp_s == frame.stamp_s != 0)
        if not last or last.sequence_id is not frame.sequence_id:
            self._state, self._failure = self._models.reasoner.start(self.query, self._ids), ""
        if not last or last.shot_id is not frame.shot_id:
            self._end_epoch()
        watched = frame.camera.scene_for(frame, self._models, self._pacing.workers)
        result = self._advance(frame.plain, watched)
        if self._is_repeat and result.state not in (State.UNSUPPORTED, State.ERROR):
            result = self._blank(frame, State.STALE, _REPEATED)
        elif frame.is_blocked and not _stands_when_blocked(result):
            lost = f"{result.reason}; " if self._lock and result.reason else ""
            result = self._blank(frame, State.ABSENT, lost + _BLOCKED)
        return self._locator.locate(result, frame.plain)

    def new_camera(self) -> Camera:
        """A camera that suits this pacing, to feed `process`."""
        return Camera(self._models, self._pacing.workers)

    def __enter__(self: StreamT) -> StreamT:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _advance(self, frame: Frame, watched: Watched | None) -> Result:
        lock = self._lock
        if lock and lock.is_lost:
            return self._without(frame, lock)
        if watched and watched.failure and not lock:
            return self._fail(frame, watched.failure)
        epoch = self._epoch = self._epoch or Epoch(
            self._models, self._pacing, self._state, self._ids, self.counts
        )
        try:
            instances = epoch.step(frame, watched, lock)
        except Exception as error:
            return self._fail(frame, describe_failure(error))
        if lock and not instances:
            is_late = epoch.tracked and self._staleness(frame, epoch, epoch.tracked)
            if lock.is_lost or not is_late:
                return self._without(frame, lock)
        if not (tracked := epoch.tracked):
            return self._blank(
                frame, State.ERROR if self._failure else State.SEARCHING, self._failure
            )
        self._failure, result = "", self._result(frame, epoch, tracked, instances)
        if not self._pacing.workers:
            return result
        if not (self._basis and self._basis[0] is tracked):
            self._basis = tracked, self._result(tracked.frame, epoch, tracked, tracked.instances)
        return replace(result, basis=self._basis[1])

    def _without(self, frame: Frame, lock: Lock) -> Result:
        if lock.is_lost:
            self._end_epoch()
        how = "lost" if lock.is_lost else "out of sight"
        return self._blank(frame, State.ABSENT, f"the locked instance {lock.id} is {how}")

    def _fail(self, frame: Frame, failure: str) -> Result:
        """Every result says so, until the models next answer."""
        self._end_epoch()
        self._failure = failure
        return self._blank(frame, State.ERROR, failure)

    def _forget(self) -> None:
        self._state, self._frame, self._is_unlocked = None, None, False
        self._end_epoch()

    def _end_epoch(self) -> None:
        if self._epoch:
            self._epoch.close()
        if self._lock:
            self._lock.interrupt()
        self._epoch = self._basis = None
        self._locator = Locator()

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
        self, frame: Frame, epoch: Epoch, tracked: Tracked, instances: tuple[Instance, ...]
    ) -> Result:
        reasoned, answer = tracked.answered
        self._reading = answer.reading
        if answer.undecided:
            return self._blank(frame, State.SEARCHING)
        reasoned_age = frame.time_s - reasoned.time_s
        tracked_age = frame.time_s - tracked.frame.time_s
        if self._lock:
            instances = tuple(one for one in instances if one.id == self._lock.id)
        if reason := answer.unsupported:
            state = State.UNSUPPORTED
        elif reason := self._staleness(frame, epoch, tracked):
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
            last_seen=answer.last_seen if state is State.ABSENT else None,
        )

    def _staleness(self, frame: Frame, epoch: Epoch, tracked: Tracked) -> str:
        """A model's last frame does not age while the camera shows the same."""
        for stage, seen, setting in (
            ("reasoner", frame if self._lock else tracked.answered.frame, "max_reasoned_age_s"),
            ("tracker", tracked.frame, "max_tracked_age_s"),
        ):
            limit = getattr(self._models.profile, setting)
            if frame.time_s - epoch.unchanged_until_s(seen) > limit:
                return (
                    f"the {stage}'s last frame is {frame.time_s - seen.time_s:.1f} s old, past the "
                    f"limit of {limit:g} s; use a faster model or fewer queries, or raise {setting}"
                )
        return ""


def _stands_when_blocked(result: Result) -> bool:
    """A view with no edges can show no outline, but it may be a close-up of the target."""
    if result.present:
        return sum(one.area for one in result.instances) >= _FILLS_THE_VIEW * result.mask.size
    return result.state in (State.UNSUPPORTED, State.ERROR)


def _near_miss(answer: Answer) -> float:
    return max((referent.score for referent in answer.referents), default=answer.near_miss)


def _why_absent(answer: Answer) -> str:
    if answer.referents:
        return "the tracker has lost the target"
    return answer.reason or "nothing in view matches the query"
