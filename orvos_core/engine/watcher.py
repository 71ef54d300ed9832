"""Keeps one camera's scene up to date, for one sequence of frames."""

import logging
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple
from weakref import WeakSet

from orvos_core.engine.models import LoadedModels, describe_failure
from orvos_core.engine.pacing import Lockstep
from orvos_core.engine.slot import Interrupt, Slot
from orvos_core.engine.workers import Stage
from orvos_core.runtime.heap import trim_heap
from orvos_core.tracking.objects import Crop, Scene
from orvos_core.tracking.scene import SceneTracker
from orvos_core.video.frames import Frame
from orvos_core.video.stamps import has_ticked

_STEP_S = 1 / 12
"""Frames this far apart are kept for the scene to follow its objects through."""
_MAX_STEPS = 16
_MIN_BASELINE_S = 0.08
_EMBEDDINGS_AHEAD = {(True, True): 8, (True, False): 3, (False, True): 1}
"""For each update, by whether no query is running and whether the view is unchanged."""
_MAX_UNSEEN_S = 1.0
_TRIM_PERIOD_S = 2.0
_log = logging.getLogger(__name__)


class Watched(NamedTuple):
    """A scene and its frame, or why the last update failed."""

    frame: Frame
    scene: Scene | None
    failure: str = ""
    is_glance: bool = False
    """No detector has run. It is only for queries that wait for a first measure of motion."""


class Watcher:
    """The scene's jobs own `_tracker`, `_embedded` and `_queries`; the camera's thread the rest."""

    def __init__(self, models: LoadedModels, pacing: Lockstep, ids: Iterator[int]) -> None:
        assert models.detect
        self._latest: Watched | None = None
        self.is_asked = False
        """Whether a query has used the scene since the last update began."""
        self.is_urgent = False
        self._tracker = SceneTracker(models.detect, models.profile.select, ids)
        self._pacing, self._demand, self._queries = pacing, models.demand, 0
        self._newest: Frame | None = None
        self._steps: deque[Frame] = deque()
        self._job: Slot[Watched] = Slot(pacing, Stage.SCENE)
        self._queued = False, False
        """`is_asked` and `is_urgent`, as the job in the slot took them."""
        self._embedded: WeakSet[Crop] = WeakSet()

    @property
    def latest(self) -> Watched | None:
        """The latest scene of the newest frame's shot."""
        latest, newest = self._latest, self._newest
        return latest if latest and newest and latest.frame.shot_id is newest.shot_id else None

    def keeps_up_with(self, frame: Frame) -> bool:
        """False for another sequence, an earlier frame, or one long after its last."""
        if not (last := self._newest):
            return True
        is_near = frame.index - last.index <= 1 or frame.time_s - last.time_s <= _MAX_UNSEEN_S
        return last.sequence_id is frame.sequence_id and last.index <= frame.index and is_near

    def see(self, frame: Frame) -> Watched | None:
        """Give it every frame, in order."""
        self._collect()
        last, self._newest = self._newest, frame
        if last and has_ticked(last.time_s, frame.time_s, _STEP_S):
            if len(self._steps) >= frame.affordable(_MAX_STEPS):
                self._steps = deque(list(self._steps)[1::2])
            self._steps.append(frame.bare())
        latest = self._latest
        while self._steps and latest and self._steps[0].time_s <= latest.frame.time_s:
            self._steps.popleft()
        if self._job.withdraw():
            self.is_asked |= self._queued[0]
            self.is_urgent |= self._queued[1]
        if not self._job.is_busy:
            self._queue(frame)
            self._collect()
        return self.latest

    def close(self) -> None:
        self._job.drop()

    def _queue(self, frame: Frame) -> None:
        shown, last = self.latest, self._latest
        if not shown or shown.failure or self._pacing.is_due(shown.frame, frame) or self.is_urgent:
            self._queued = self.is_asked, self.is_urgent
            job = partial(self._update, frame, tuple(self._steps), last, self.is_asked)
            self.is_asked = self.is_urgent = False
            self._job.submit(job)
        elif _lacks_motion(last, frame):
            self._queued = False, False
            self._job.submit(partial(self._glance, frame))

    def _collect(self) -> None:
        try:
            self._latest = self._job.take() or self._latest
        except Exception as error:
            assert self._newest
            self._latest = Watched(self._newest, None, describe_failure(error))

    def _update(
        self,
        frame: Frame,
        between: tuple[Frame, ...],
        last: Watched | None,
        is_asked: bool,
        interrupt: Interrupt,
    ) -> Watched:
        scene = self._tracker.update(frame, between, interrupt)
        is_still = bool(last and last.frame.keyframe is frame.keyframe)
        self._embed_ahead(scene, _EMBEDDINGS_AHEAD.get((not is_asked, is_still), 0), interrupt)
        if last and has_ticked(last.frame.time_s, frame.time_s, _TRIM_PERIOD_S):
            trim_heap()
        return Watched(frame, scene)

    def _glance(self, frame: Frame, _: Interrupt) -> Watched:
        return Watched(frame, self._tracker.glance(frame), is_glance=True)

    def _embed_ahead(self, scene: Scene, most: int, interrupt: Interrupt) -> None:
        """With time to spare, do what a new query would wait for. No result depends on it."""
        likely = sorted((o for o in scene.objects if o.score > 0.3), key=lambda one: -one.score)
        for crop in [o.crop for o in likely if o.crop and o.crop not in self._embedded][:most]:
            if self._queries != self._demand.queries:
                break
            interrupt()
            self._embedded.add(crop)
            try:
                crop.embedding()
            except Exception:  # A query that needs this crop meets the fault, and reports it.
                _log.debug("embedding ahead failed", exc_info=True)
        self._queries = self._demand.queries


def _lacks_motion(last: Watched | None, frame: Frame) -> bool:
    is_first = last and last.scene and not last.scene.motion
    return bool(last and is_first and frame.time_s - last.frame.time_s >= _MIN_BASELINE_S)
