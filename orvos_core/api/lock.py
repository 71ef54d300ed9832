"""Holds one instance whatever the query now matches, and never takes another for it."""

from collections.abc import Sequence

from orvos_core.api.result import Instance
from orvos_core.video.frames import Frame

_MAX_GAP_S = 3.0
_REACH = 0.25
"""How far from its expected box it may turn up, in its own sizes."""
_REACH_PER_S = 0.5


class Lock:
    """SAM 2 moves to a look-alike once its object is gone, so a mask that jumps is a loss."""

    def __init__(self, instance: Instance, frame: Frame | None) -> None:
        """`frame` is the stream's last, if it has had one since it began."""
        self.id = instance.id
        self.is_lost = False
        """For good."""
        self._box = instance.box
        self._seen_s = frame.time_s if frame else 0.0
        self._shot = frame.shot_id if frame else None

    def admit(self, frame: Frame, instances: Sequence[Instance]) -> tuple[Instance, ...]:
        """The locked instance, if it is among these. Give it every frame."""
        own = next((instance for instance in instances if instance.id == self.id), None)
        gap_s = frame.time_s - self._seen_s
        self.is_lost |= frame.shot_id is not self._shot or (own is None and gap_s > _MAX_GAP_S)
        if self.is_lost:
            return ()
        last, self._box = self._box, frame.flow.moved(self._box) if frame.flow else self._box
        if own is None:
            return ()
        reach = (_REACH + _REACH_PER_S * min(gap_s, _MAX_GAP_S)) * last.area**0.5
        self.is_lost = not any(
            box.padded(reach, reach).intersect(own.box).area for box in (last, self._box)
        )
        self._box, self._seen_s = own.box, frame.time_s
        return () if self.is_lost else (own,)
