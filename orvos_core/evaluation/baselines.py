"""Simpler ways to use the same models, which show what the stream adds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any

from orvos_core.camera import Frame
from orvos_core.reasoners import Answer, Reasoner
from orvos_core.result import Result, State
from orvos_core.stream import Evidence, LockstepStream, Parts, Stream, describe_failure
from orvos_core.tracking.tracker import Tracker


class Baseline(str, Enum):
    ONCE = "once"
    NO_HISTORY = "no-history"

    def stream(self, parts: Parts, query: str) -> Stream:
        if self is Baseline.ONCE:
            return _AnswerOnce(parts, query)
        return LockstepStream(replace(parts, reasoner=_Forgetful(parts.reasoner)), query)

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
    _decided_take: object = None

    def _begin(self, tracker: Tracker) -> None:
        if self._take is None or self._take is not self._decided_take:
            self._tracker, self._decided = tracker, None

    def _advance(self, frame: Frame) -> Result:
        try:
            if self._decided:
                self._tracker.step(frame)
            else:
                answer = self._parts.reasoner.decide(frame, self._state, lambda: None)
                if answer.undecided:
                    return self._blank(frame, State.SEARCHING)
                self._tracker.adopt(answer.referents, frame, frame)
                self._decided = Evidence(answer, frame.time_s, frame.time_s)
                self._decided_take = frame.take
        except Exception as error:
            return self._blank(frame, State.ERROR, describe_failure(error))
        evidence = replace(self._decided, tracked_s=frame.time_s)
        return self._result(frame, evidence, self._tracker.instances(frame))

    def _staleness(self, reasoned_age: float, tracked_age: float) -> str:
        return ""
