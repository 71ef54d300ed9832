"""One step of a stream, in either pacing: track, reason, adopt the answer, and carry."""

import math
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from orvos_core.engine.backlog import Backlog
from orvos_core.engine.models import LoadedModels
from orvos_core.engine.pacing import Lockstep
from orvos_core.engine.watcher import Watched
from orvos_core.engine.workers import Stage
from orvos_core.perception.positions import placed
from orvos_core.reasoners import Answer, Context
from orvos_core.tracking.carry import Carried
from orvos_core.tracking.targets import Tracker
from orvos_core.types.result import Instance
from orvos_core.video.frames import Frame, Picture

_CATCH_UP_S = 1.5
"""For all of an answer's referents. Every stream's tracking waits meanwhile."""


@dataclass
class Counts:
    """Frames that each model has processed. In live pacing it skips those that find it busy."""

    reasoned: int = 0
    tracked: int = 0


class Answered(NamedTuple):
    frame: Frame
    answer: Answer


@dataclass(frozen=True)
class Tracked:
    """The last answer, and its targets on the last frame that the tracker saw."""

    answer: Answer
    reasoned: Frame
    frame: Frame
    instances: tuple[Instance, ...]
    carried: list[Carried]
    has_lost_one: bool


class Epoch:
    """All that a new query, a reset, a rewind, a resize or a cut voids.

    A job belongs to its epoch, so a late result has nowhere to land in a later one. The camera's
    thread writes every field but `_next` and `_asked`; workers return their results.
    """

    def __init__(
        self, models: LoadedModels, pacing: Lockstep, state: Any, ids: Iterator[int], counts: Counts
    ) -> None:
        self.tracked: Tracked | None = None
        self._models, self._pacing, self._state, self._counts = models, pacing, state, counts
        self.tracker = Tracker(models.sam, ids, exact=not pacing.workers)
        self._backlog = Backlog() if pacing.workers else None
        self._newest: Frame | None = None
        self._watched: Watched | None = None
        self._only: int | None = None
        self._next: dict[Stage, int] = {}
        """The lowest index of a frame that would be news to each worker."""
        self._reasoning: Future[Answered] | None = None
        self._tracking: Future[Tracked] | None = None
        self._asked: Frame | None = None
        self._answered: Answered | None = None
        """Not yet given to the tracker."""
        self._shown_s: WeakKeyDictionary[Picture, float] = WeakKeyDictionary()
        """When each keyframe was last shown."""
        self._is_over = False

    def step(self, frame: Frame, watched: Watched | None, only: int | None) -> tuple[Instance, ...]:
        """The targets on this frame, or `only` that one. Raises what a model raised."""
        self._next = self._next or dict.fromkeys(Stage, frame.index)
        self._newest, self._watched, self._only = frame, watched or self._watched, only
        self._shown_s[frame.keyframe] = frame.time_s
        self._collect()
        instances = self._carry(frame)
        # In lockstep each job is done as it is given, so the next builds on it.
        for dispatch in (self._track, self._reason, self._track):
            dispatch(frame)
            if not self._backlog:
                self._collect()
        return self.tracked.instances if self.tracked and not self._backlog else instances

    def unchanged_until_s(self, frame: Frame) -> float:
        """The time of the last frame that differed from this one by noise alone."""
        return self._shown_s.get(frame.keyframe, frame.time_s)

    def close(self) -> None:
        self._is_over = True
        for job in (self._reasoning, self._tracking):
            if job:
                job.cancel()
        # A stopped job's traceback holds its epoch. The cycle would keep every frame in it.
        self._reasoning = self._tracking = None

    def _collect(self) -> None:
        if self._tracking and self._tracking.done():
            tracked, self._tracking = self._tracking.result(), None
            is_new = not self.tracked or tracked.frame is not self.tracked.frame
            self._counts.tracked += is_new and self._is_tracking(self._only)
            self.tracked = tracked
        if self._reasoning and self._reasoning.done():
            self._answered, self._reasoning = self._reasoning.result(), None
            self._counts.reasoned += 1

    def _carry(self, frame: Frame) -> tuple[Instance, ...]:
        if not (backlog := self._backlog):
            return ()
        backlog.add(frame)
        carried = self.tracked.carried if self.tracked else []
        instances = tuple(filter(None, (backlog.bring(one, frame) for one in carried)))
        if not self._tracking:
            reasoned_s = self.tracked.reasoned.time_s if self.tracked else -math.inf
            backlog.trim(self._next[Stage.TRACKER] - 1, reasoned_s)
        return instances

    def _reason(self, frame: Frame) -> None:
        if self._reasoning or self._only is not None:
            return
        asked, last = self._asked, self.tracked
        if self._models.detect:
            if not self._watched or (asked and self._watched.frame.index <= asked.index):
                return
            if self._watched.is_glance and last and not last.answer.undecided:
                return
            self._asked = self._watched.frame
        else:
            is_urgent = last and (last.has_lost_one or last.answer.undecided)
            if asked and not (is_urgent or self._pacing.is_due(asked, frame)):
                return
            self._asked = frame
        self._reasoning = self._pacing.submit(Stage.REASONER, self._decide)

    def _track(self, frame: Frame) -> None:
        if self._tracking:
            return
        answered, self._answered = self._answered if self._only is None else None, None
        is_behind = self.tracked and self.tracked.frame is not frame
        if answered or (is_behind and self._is_tracking(self._only)):
            job = partial(self._follow, answered, self.tracked, self._only)
            self._tracking = self._pacing.submit(Stage.TRACKER, job)

    def _decide(self) -> Answered:
        def interrupt() -> None:
            self._pacing.between_steps(Stage.REASONER)
            self._current()

        newest, tracker = self._current(), self.tracker
        if watched := self._watched:
            frame = self._asked = watched.frame
        else:
            frame = self._pacing.pick(Stage.REASONER, newest, self._next[Stage.REASONER])
        self._next[Stage.REASONER] = frame.index + 1
        scene = watched.scene if watched else None
        context = Context(scene, tracker.boxes_at(frame.time_s), tracker.refuted())
        return Answered(frame, self._models.reasoner.decide(frame, self._state, interrupt, context))

    def _follow(self, answered: Answered | None, last: Tracked | None, only: int | None) -> Tracked:
        earliest = max(self._next[Stage.TRACKER], answered.frame.index if answered else 0)
        frame = self._pacing.pick(Stage.TRACKER, self._current(), earliest)
        self._next[Stage.TRACKER] = frame.index + 1
        tracker, backlog = self.tracker, self._backlog
        if only is not None:
            tracker.keep_only(only)
        is_needed = backlog or self._is_tracking(only)
        has_lost_one = bool(is_needed) and tracker.step(frame)
        if answered:
            budget_s = _CATCH_UP_S / max(len(answered.answer.referents), 1)
            between = (
                partial(backlog.between, answered.frame, frame, budget_s) if backlog else tuple
            )
            tracker.adopt(answered.answer.referents, answered.frame, frame, between)
            last = Tracked(answered.answer, answered.frame, frame, (), [], False)
        assert last
        instances = tracker.instances(frame)
        carried = []
        if backlog:  # For `basis`.
            instances = placed(instances, frame)
            carried = backlog.catch_up(instances, frame)
        return replace(
            last, frame=frame, instances=instances, carried=carried, has_lost_one=has_lost_one
        )

    def _is_tracking(self, only: int | None) -> bool:
        """Whether the tracker has work between answers."""
        referents = self.tracked.answer.referents if self.tracked else ()
        has_boxes = any(referent.mask is None for referent in referents)
        return only is not None or self._models.profile.needs_tracker or has_boxes

    def _current(self) -> Frame:
        if self._is_over or not self._newest:
            raise CancelledError
        return self._newest
