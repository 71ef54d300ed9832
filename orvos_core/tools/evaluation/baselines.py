"""Simpler ways to use the same models, which show what the stream adds."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from orvos_core.api.camera import Camera, CameraFrame
from orvos_core.api.stream import Stream
from orvos_core.engine.models import LoadedModels, describe_failure
from orvos_core.reasoners import Answer, Context
from orvos_core.tracking.referent import Referent
from orvos_core.tracking.scene import SceneTracker
from orvos_core.tracking.targets import Tracker
from orvos_core.types.result import Result, Source, State
from orvos_core.video.frames import Frame


class Baseline(str, Enum):
    ONCE = "once"
    NO_HISTORY = "no-history"

    def stream(self, models: LoadedModels, query: str) -> Stream:
        if self is Baseline.ONCE:
            return _AnswerOnce(models, query)
        return Stream(replace(models, reasoner=_Forgetful(models), detect=None), query)

    def folder(self, run: Path) -> Path:
        return run / "baselines" / self.value


@dataclass(eq=False)
class _Question:
    query: str
    last: Frame | None = None


@dataclass(frozen=True)
class _Forgetful:
    """Each answer has a scene of its own: this frame, and the last for what is moving."""

    models: LoadedModels

    def start(self, query: str, ids: Iterator[int]) -> _Question:
        return _Question(query)

    def decide(
        self, frame: Frame, state: _Question, interrupt: Callable[[], object], context: Context
    ) -> Answer:
        models, ids, scene = self.models, itertools.count(1), None
        if models.detect:
            tracker = SceneTracker(models.detect, models.profile.select, ids)
            last = state.last if state.last and state.last.shot_id is frame.shot_id else None
            for shown in filter(None, [last, frame]):
                scene = tracker.update(shown, interrupt=interrupt)
            state.last = frame
        fresh = models.reasoner.start(state.query, ids)
        answer = models.reasoner.decide(frame, fresh, interrupt, Context(scene))
        referents = tuple(Referent(r.box, r.score, r.mask) for r in answer.referents)
        return replace(answer, referents=referents, rivals=())


class _AnswerOnce(Stream):
    """The first decided answer, then the tracker alone. It outlasts cuts and is never stale."""

    _decided: tuple[Frame, Result, Tracker] | None = None

    def process(self, frame: CameraFrame) -> Result:
        if self._decided and self._decided[0].sequence_id is frame.sequence_id:
            _, first, tracker = self._decided
            try:
                tracker.step(frame.plain)
            except Exception as error:
                return self._blank(frame, State.ERROR, describe_failure(error))
            instances = tracker.instances(frame)
            is_lost = first.present and not instances
            return replace(
                first,
                stamp_s=frame.stamp_s,
                header=frame.header,
                state=State.ABSENT if is_lost else first.state,
                reason="the tracker has lost the target" if is_lost else first.reason,
                source=Source.TRACKED,
                instances=instances,
            )
        result = super().process(frame)
        if self._epoch and result.state not in (State.SEARCHING, State.ERROR):
            self._decided = frame.plain, result, self._epoch.tracker
        return result

    def new_camera(self) -> Camera:
        return Camera()
