"""What a second opinion rests on, to tell when it is out of date."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
from cv2.typing import MatLike

from orvos_core.tracking.events.log import Event
from orvos_core.tracking.listing import things
from orvos_core.tracking.objects import Scene
from orvos_core.video.frames import Frame, noise_level

_SIZE_PX = 64, 64


@dataclass(frozen=True)
class Snapshot:
    time_s: float
    ids: frozenset[int]
    events: frozenset[tuple[int, Event]]
    small: MatLike
    noise: float

    @classmethod
    def of(cls, frame: Frame, scene: Scene) -> "Snapshot":
        """It has unlisted objects too, so that one on the edge of being listed is not news."""
        everything = (*scene.objects, *scene.gone)
        events = frozenset((one.id, e) for one in everything for e in one.history.events)
        ids = frozenset(one.id for one in scene.objects)
        return cls(frame.time_s, ids, events, _small(frame), noise_level(frame.rgb))

    def is_behind(self, scene: Scene, chosen: Iterable[int]) -> bool:
        """Whether an object has since been listed, or a listed or chosen one has had an event."""
        listed = {one.id for one in things(scene)}
        relevant = listed.union(chosen)
        return not listed <= self.ids or any(
            (one.id, event) not in self.events
            for one in (*scene.objects, *scene.gone)
            if one.id in relevant
            for event in one.history.events
        )

    def differs_from(self, frame: Frame) -> bool:
        return cv2.norm(self.small, _small(frame), cv2.NORM_INF) > self.noise


def _small(frame: Frame) -> MatLike:
    return cv2.resize(frame.rgb, _SIZE_PX, interpolation=cv2.INTER_AREA)
