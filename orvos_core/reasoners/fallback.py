"""A checkpoint that leaves to `select` the queries and the views that it does not know."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from orvos_core.config.select import SelectConfig
from orvos_core.reasoners import Answer, Context, Reasoner
from orvos_core.tracking.scene import SceneTracker
from orvos_core.tracking.sightings import Detect
from orvos_core.video.frames import Frame


@dataclass
class FallbackState:
    query: str
    ids: Iterator[int]
    learned: Any
    select: tuple[SceneTracker, Any] | None = None
    """Its scene and its state, for as long as it is needed on every frame."""


class FallbackReasoner:
    """The camera keeps no scene for it, so the detectors run only while `select` answers."""

    def __init__(
        self, learned: Reasoner[Any], select: Reasoner[Any], detect: Detect, config: SelectConfig
    ) -> None:
        self.learned, self.select, self._detect, self._config = learned, select, detect, config

    def start(self, query: str, ids: Iterator[int]) -> FallbackState:
        return FallbackState(query, ids, self.learned.start(query, ids))

    def decide(
        self, frame: Frame, state: FallbackState, interrupt: Callable[[], object], context: Context
    ) -> Answer:
        first = self.learned.decide(frame, state.learned, interrupt, context)
        if not first.unsupported:
            state.select = None
            return first
        tracker, own = state.select = state.select or (
            SceneTracker(self._detect, self._config, state.ids),
            self.select.start(state.query, state.ids),
        )
        context = replace(context, scene=tracker.update(frame, interrupt=interrupt))
        second = self.select.decide(frame, own, interrupt, context)
        if second.unsupported:
            return replace(second, unsupported=f"{first.unsupported}; {second.unsupported}")
        return replace(second, reading=f"{second.reading} (by select)")
