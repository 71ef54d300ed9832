"""One step of a stream, in either pacing: track, reason, adopt the answer, and carry."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from orvos_core.engine.backlog import Backlog
from orvos_core.engine.lock import Answered, Lock
from orvos_core.engine.models import LoadedModels
from orvos_core.engine.pacing import Lockstep
from orvos_core.engine.slot import Interrupt, Slot
from orvos_core.engine.watcher import Watched
from orvos_core.engine.workers import Stage
from orvos_core.perception.positions import placed
from orvos_core.reasoners import Context
from orvos_core.tracking.carry import Carried
from orvos_core.tracking.objects import Scene
from orvos_core.tracking.targets import Followed, Tracker
from orvos_core.types.result import Instance
from orvos_core.video.frames import Frame, Picture

_CATCH_UP_S = 1.5
"""For all of an answer's referents. Every stream's tracking waits meanwhile."""


@dataclass
class Counts:
    """Frames that each model has processed. In live pacing it skips those that find it busy."""

    reasoned: int = 0
    tracked: int = 0


@dataclass(frozen=True)
class Tracked:
    """The last answer, and its targets on the last frame that the tracker saw."""

    answered: Answered
    frame: Frame
    followed: Followed
    instances: tuple[Instance, ...]
    carried: list[Carried]
    has_lost_one: bool


class _TrackingOrder(NamedTuple):
    """The inputs of one job of the tracker."""

    frame: Frame
    earliest: int
    answered: Answered | None
    """To be adopted."""
    last: Tracked | None
    only: int | None
    steps: bool
    """Whether the present targets are followed to the frame first."""


class Epoch:
    """All that a new query, a reset, a rewind, a resize or a cut voids.

    A job belongs to its epoch, so a late result has nowhere to land in a later one. Only the
    camera's thread writes its fields. The reasoner's jobs own `state`, and the tracker's `tracker`.
    """

    def __init__(
        self, models: LoadedModels, pacing: Lockstep, state: Any, ids: Iterator[int], counts: Counts
    ) -> None:
        self.tracked: Tracked | None = None
        self._models, self._pacing, self._state, self._counts = models, pacing, state, counts
        self.tracker = Tracker(models.sam, ids, exact=not pacing.workers)
        self._backlog = Backlog() if pacing.workers else None
        self._watched: Watched | None = None
        """The latest that has a scene."""
        self._lock: Lock | None = None
        self._next: dict[Stage, int] = {}
        """The lowest index of a frame that would be news to each worker."""
        self._reasoning: Slot[Answered] = Slot(pacing, Stage.REASONER)
        self._tracking: Slot[Tracked] = Slot(pacing, Stage.TRACKER)
        self._asked: Frame | None = None
        self._answered: Answered | None = None
        """Until the tracker has adopted it, or a later one has come."""
        self._heard: Answered | None = None
        """The reasoner's last, adopted or not."""
        self._shown_s: WeakKeyDictionary[Picture, float] = WeakKeyDictionary()
        """When each keyframe was last shown."""

    def step(
        self, frame: Frame, watched: Watched | None, lock: Lock | None
    ) -> tuple[Instance, ...]:
        """The targets on this frame, or the locked one alone. Raises what a model raised."""
        self._next, self._lock = self._next or dict.fromkeys(Stage, frame.index), lock
        self._shown_s[frame.keyframe] = frame.time_s
        if watched and watched.scene:
            self._watched = watched
        if not lock:
            return self._step(frame)
        self._show_scene(lock)
        self._answered = lock.pick
        instances = self._step(frame)
        self._show_scene(lock)  # The step may have brought a newer one.
        instances = lock.admit(frame, instances, self.tracked.answered if self.tracked else None)
        if not self._models.detect:
            lock.go_without_a_scene()
        return instances

    def _show_scene(self, lock: Lock) -> None:
        """What only this stream finds is followed by its reasoner, which must then go on."""
        if lock.is_own and self._heard and self._heard.answer.scene:
            lock.see(self._heard.frame, self._heard.answer.scene)
        elif not lock.is_own:
            self._reasoning.drop()
            if self._watched and self._watched.scene:
                lock.see(self._watched.frame, self._watched.scene)

    def _step(self, frame: Frame) -> tuple[Instance, ...]:
        self._collect()
        instances = self._carry(frame)
        if self._backlog:
            self._track(frame)
            self._reason(frame)
            return instances
        # In lockstep each job is done as it is given, so the next builds on it.
        for dispatch in (self._track, self._reason, self._track):
            dispatch(frame)
            self._collect()
        return self.tracked.instances if self.tracked else ()

    def unchanged_until_s(self, frame: Frame) -> float:
        """The time of the last frame that differed from this one by noise alone."""
        return self._shown_s.get(frame.keyframe, frame.time_s)

    def close(self) -> None:
        self._reasoning.drop()
        self._tracking.drop()

    def _collect(self) -> None:
        if tracked := self._tracking.take():
            is_new = not self.tracked or tracked.frame is not self.tracked.frame
            self._counts.tracked += is_new and self._is_tracking()
            self.tracked, self._next[Stage.TRACKER] = tracked, tracked.frame.index + 1
            if self._answered is tracked.answered:
                self._answered = None
        if answered := self._reasoning.take():
            self._heard, self._next[Stage.REASONER] = answered, answered.frame.index + 1
            self._answered = self._answered if self._lock else answered
            self._counts.reasoned += 1

    def _carry(self, frame: Frame) -> tuple[Instance, ...]:
        if not (backlog := self._backlog):
            return ()
        backlog.add(frame)
        carried = self.tracked.carried if self.tracked else []
        instances = tuple(filter(None, (backlog.bring(one, frame) for one in carried)))
        if not self._tracking.is_busy:
            reasoned_s = self.tracked.answered.frame.time_s if self.tracked else -math.inf
            backlog.trim(self._next[Stage.TRACKER] - 1, reasoned_s)
        return instances

    def _reason(self, frame: Frame) -> None:
        was_waiting = self._reasoning.withdraw()
        if self._reasoning.is_busy or not (was_waiting or self._is_question_due(frame)):
            return
        watched, followed = self._watched, self.tracked.followed if self.tracked else Followed()
        self._asked, scene = (watched.frame, watched.scene) if watched else (frame, None)
        earliest = self._next[Stage.REASONER]
        self._reasoning.submit(partial(self._decide, self._asked, earliest, scene, followed))

    def _is_question_due(self, frame: Frame) -> bool:
        asked, last, watched = self._asked, self.tracked, self._watched
        if self._lock and not self._lock.is_own:
            return False
        if not self._models.detect:
            is_urgent = last and (last.has_lost_one or last.answered.answer.undecided)
            return bool(not asked or is_urgent or self._pacing.is_due(asked, frame))
        if not watched or (asked and watched.frame.index <= asked.index):
            return False
        return not (watched.is_glance and last and not last.answered.answer.undecided)

    def _track(self, frame: Frame) -> None:
        self._tracking.withdraw()
        answered, last, is_tracking = self._answered, self.tracked, self._is_tracking()
        is_behind = last and last.frame is not frame and is_tracking
        if self._tracking.is_busy or not (answered or is_behind):
            return
        earliest = max(self._next[Stage.TRACKER], answered.frame.index if answered else 0)
        steps = is_tracking or bool(self._backlog)
        only = self._lock.id if self._lock else None
        order = _TrackingOrder(frame, earliest, answered, last, only, steps)
        self._tracking.submit(partial(self._follow, order))

    def _is_tracking(self) -> bool:
        """Whether the tracker has work between answers."""
        referents = self.tracked.answered.answer.referents if self.tracked else ()
        has_boxes = any(referent.mask is None for referent in referents)
        return bool(self._lock) or self._models.profile.needs_tracker or has_boxes

    def _decide(
        self,
        frame: Frame,
        earliest: int,
        scene: Scene | None,
        followed: Followed,
        interrupt: Interrupt,
    ) -> Answered:
        """The reasoner's job."""
        frame = frame if scene else self._pacing.pick(Stage.REASONER, frame, earliest)
        context = Context(scene, followed.boxes_at(frame.time_s), followed.refuted())
        answer = self._models.reasoner.decide(frame, self._state, interrupt, context)
        return Answered(frame, replace(answer, scene=answer.scene or scene))

    def _follow(self, order: _TrackingOrder, _: Interrupt) -> Tracked:
        """The tracker's job. It brings its masks through the frames that come meanwhile."""
        frame = self._pacing.pick(Stage.TRACKER, order.frame, order.earliest)
        tracker, backlog, answered = self.tracker, self._backlog, order.answered
        if order.only is not None:
            tracker.keep_only(order.only)
        has_lost_one = order.steps and tracker.step(frame)
        if answered:
            budget_s = _CATCH_UP_S / max(len(answered.answer.referents), 1)
            between = (
                partial(backlog.between, answered.frame, frame, budget_s) if backlog else tuple
            )
            tracker.adopt(answered.answer.referents, answered.frame, frame, between)
        else:
            assert order.last
            answered = order.last.answered
        instances, carried = tracker.instances(frame), []
        if backlog:  # For `basis`.
            instances = placed(instances, frame)
            carried = backlog.catch_up(instances, frame)
        return Tracked(answered, frame, tracker.followed(), instances, carried, has_lost_one)
