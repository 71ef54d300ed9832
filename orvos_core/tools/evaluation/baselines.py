"""Simpler ways to use the same models, which show what the stream adds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any

from orvos_core.api.result import Result, State
from orvos_core.api.stream import Evidence, LoadedModels, LockstepStream, Stream, describe_failure
from orvos_core.api.tracker import Tracker
from orvos_core.reasoners import Answer, Reasoner
from orvos_core.video.frames import Frame


class Baseline(str, Enum):
    ONCE = "once"
    NO_HISTORY = "no-history"

    def stream(self, models: LoadedModels, query: str) -> Stream:
        if self is Baseline.ONCE:
            return _AnswerOnce(models, query)
        return LockstepStream(replace(models, reasoner=_Forgetful(models.reasoner)), query)

    def folder(self, run: Path) -> Path:
        return run / "baselines" / self.value


@dataclass(frozen=True)
class _Forgetful:
    reasoner: Reasoner[Any]

    def start(self, query: str) -> str:
        return query

    def decide(self, frame: Frame, query: str, interrupt: Callable[[], object]) -> Answer:
        return self.reasoner.decide(frame, self.reasoner.start(query), interrupt)


class _AnswerOnce(Stream):
    """The first decided answer, then the tracker alone. It outlasts cuts and is never stale."""

    _tracker: Tracker
    _decided: Evidence | None = None
    _decided_sequence_id: object = None

    def _begin(self, tracker: Tracker) -> None:
        if self._sequence_id is None or self._sequence_id is not self._decided_sequence_id:
            self._tracker, self._decided = tracker, None

    def _advance(self, frame: Frame) -> Result:
        try:
            if self._decided:
                self._tracker.step(frame)
            else:
                answer = self._models.reasoner.decide(frame, self._state, lambda: None)
                if answer.undecided:
                    return self._blank(frame, State.SEARCHING)
                self._tracker.adopt(answer.referents, frame, frame)
                self._decided = Evidence(answer, frame.time_s, frame.time_s)
                self._decided_sequence_id = frame.sequence_id
        except Exception as error:
            return self._blank(frame, State.ERROR, describe_failure(error))
        evidence = replace(self._decided, tracked_s=frame.time_s)
        return self._result(frame, evidence, self._tracker.instances(frame))

    def _staleness(self, reasoned_age: float, tracked_age: float) -> str:
        return ""
