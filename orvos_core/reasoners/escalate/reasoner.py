"""When the second opinion is asked, and which of the two answers."""

import logging
import math
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from orvos_core.reasoners import Answer, Context, Reasoner
from orvos_core.reasoners.escalate import choices
from orvos_core.reasoners.escalate.choices import Choices, Located
from orvos_core.reasoners.escalate.snapshot import Snapshot
from orvos_core.reasoners.escalate.wanted import Wanted, wanted_by
from orvos_core.reasoners.ground.history import FrameHistory
from orvos_core.reasoners.ground.numbering import numbered
from orvos_core.reasoners.ground.reasoner import GroundReasoner
from orvos_core.tracking.objects import Scene
from orvos_core.types.errors import first_line
from orvos_core.types.geometry import Image
from orvos_core.video.frames import Frame

SelectT = TypeVar("SelectT", bound=Reasoner[Any])

_AFTER_NEWS_S, _AFTER_CHANGE_S = 1.0, 3.0
"""The least time between two questions, with news in the scene, and with other pixels alone."""
_SURE_FOR_S = 2.0
_MAX_PAUSE_S = 30.0
_log = logging.getLogger(__name__)


@dataclass
class Opinion:
    basis: Snapshot
    chosen: Choices
    reason: str
    grey: Image
    """The thumbnail that `chosen` was last seen on."""
    is_settled: bool
    """False once it has lost an object, or while it keeps one that the model left out."""


@dataclass
class Outage:
    cause: str
    pause_s: float
    ends_s: float | None = None
    """Set by the next frame: live, a request that timed out has already outlasted the pause."""


@dataclass
class EscalateState:
    query: str
    ids: Iterator[int]
    select: Any
    history: FrameHistory
    shot_id: object = None
    opinion: Opinion | None = None
    outage: Outage | None = None
    doubted_s: float = -math.inf

    @cached_property
    def wanted(self) -> Wanted | None:
        return wanted_by(self.query)


class EscalatingReasoner(Generic[SelectT]):
    def __init__(self, select: SelectT, ground: GroundReasoner) -> None:
        self.select, self.ground = select, ground

    def start(self, query: str, ids: Iterator[int]) -> EscalateState:
        return EscalateState(query, ids, self.select.start(query, ids), self.ground.new_history())

    def decide(
        self, frame: Frame, state: EscalateState, interrupt: Callable[[], object], context: Context
    ) -> Answer:
        first = self.select.decide(frame, state.select, interrupt, context)
        if not (wanted := state.wanted):
            return first
        assert context.scene
        if frame.shot_id is not state.shot_id:
            state.shot_id, state.opinion, state.doubted_s = frame.shot_id, None, -math.inf
            state.history.cut()
        if state.outage and state.outage.ends_s is None:
            state.outage.ends_s = frame.time_s + state.outage.pause_s
        if is_open := bool(first.unsupported or first.is_doubtful):
            state.doubted_s = frame.time_s
        located = choices.locate(first, context)
        is_due = is_open
        if opinion := state.opinion:
            _bring_forward(opinion, located, frame)
            is_due = _is_out_of_date(opinion, frame, context.scene)
        if is_due and frame.time_s - state.doubted_s >= _SURE_FOR_S:
            state.opinion = None
        elif is_due and not (state.outage and frame.time_s < (state.outage.ends_s or 0)):
            self._consult(frame, context.scene, state, first, located, interrupt)
        state.history.add(self.ground.still(frame))

        if opinion := state.opinion:
            second = choices.as_answer(opinion.chosen, located, wanted.is_singular)
            reading = f"{first.reading or wanted.words} (second opinion)"
            reason = "" if opinion.chosen else opinion.reason
            return replace(second, reading=reading, reason=reason, scene=first.scene)
        if first.unsupported and state.outage:
            cause = f"{first.unsupported}; the second opinion failed: {state.outage.cause}"
            return replace(first, unsupported=cause)
        return first

    def _consult(
        self,
        frame: Frame,
        scene: Scene,
        state: EscalateState,
        first: Answer,
        located: Located,
        interrupt: Callable[[], object],
    ) -> None:
        assert state.wanted
        earlier = state.opinion.chosen if state.opinion else {}
        own = [one.id for one in first.referents if one.id]
        objects = numbered(
            scene, {i: located[i].box for i in [*own, *(r.id for r in first.rivals)]}
        )
        try:
            found, reason = self.ground.find(
                frame, state.wanted.words, state.history, [*earlier.values()], interrupt, objects
            )
        except CancelledError:
            raise
        except Exception as error:
            state.opinion, state.outage = None, self._outage(error, state.outage)
            return
        chosen = choices.identify(found, earlier, located, [one.id for one in objects], state.ids)
        chosen = choices.led_by(chosen, next(iter([*earlier, *own]), None))
        basis, is_settled = Snapshot.of(frame, scene), all(one.named for one in found)
        state.opinion = Opinion(basis, chosen, reason, frame.thumbnail.grey, is_settled)
        state.outage = None

    def _outage(self, error: Exception, last: Outage | None) -> Outage:
        cause, retry_s = first_line(error), self.ground.config.retry_s
        if not last:
            _log.warning("the second opinion failed, so select answers alone: %s", cause)
        return Outage(cause, max(min(2 * last.pause_s, _MAX_PAUSE_S) if last else 0, retry_s))


def _bring_forward(opinion: Opinion, located: Located, frame: Frame) -> None:
    kept = choices.follow(opinion.chosen, located, opinion.grey, frame)
    if len(kept) < len(opinion.chosen):
        opinion.is_settled, opinion.reason = False, "what the model chose is out of sight"
    opinion.chosen, opinion.grey = kept, frame.thumbnail.grey


def _is_out_of_date(opinion: Opinion, frame: Frame, scene: Scene) -> bool:
    basis, age_s = opinion.basis, frame.time_s - opinion.basis.time_s
    if age_s < _AFTER_NEWS_S:
        return False
    has_news = not opinion.is_settled or basis.is_behind(scene, opinion.chosen)
    return has_news or (age_s >= _AFTER_CHANGE_S and basis.differs_from(frame))
