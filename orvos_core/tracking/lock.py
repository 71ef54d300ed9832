"""Holds one instance whatever the query now matches, and never takes another for it."""

from collections import deque
from collections.abc import Sequence

from orvos_core.tracking.objects import Scene
from orvos_core.types.geometry import Box
from orvos_core.types.result import Instance
from orvos_core.video.frames import Frame

_MAX_GAP_S = 3.0
_REACH = 0.25
"""How far from its expected box it may turn up, in its own sizes."""
_REACH_PER_S = 0.5
_TRAIL_FRAMES = 256
_ON_IOU, _OFF_IOU = 0.5, 0.65
_TAKEN_IN = 0.7
_SUDDEN_GROWTH = 1.4


class Lock:
    """SAM 2 moves to a look-alike once its object is gone, so a mask that jumps is a loss.

    It may also slide onto one that touches its object. The scene's ids tell the two apart.
    """

    def __init__(self, instance: Instance, frame: Frame | None) -> None:
        """`frame` is the stream's last, if it has had one since it began."""
        self.id = instance.id
        self.is_lost = False
        """For good."""
        self._box, self._area = instance.box, instance.area
        self._seen_s = frame.time_s if frame else 0.0
        self._shot = frame.shot_id if frame else None
        self._trail: deque[tuple[float, Box]] = deque(maxlen=_TRAIL_FRAMES)
        self._alike: set[int] = set()
        """Objects of its kind that the scene has held beside it."""
        self._scene: Scene | None = None
        self._has_strayed = False

    def admit(
        self, frame: Frame, instances: Sequence[Instance], scene: Scene | None
    ) -> tuple[Instance, ...]:
        """The locked instance, if it is among these. Give it every frame."""
        own = next((instance for instance in instances if instance.id == self.id), None)
        if own:
            self._trail.append((frame.time_s, own.box))
        if scene and scene is not self._scene:
            self._compare(scene)
        if own and (self._has_strayed or self._has_taken_in_another(own)):
            own = None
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
        self._box, self._area, self._seen_s = own.box, own.area, frame.time_s
        return () if self.is_lost else (own,)

    def _compare(self, scene: Scene) -> None:
        """The mask has strayed if, on the scene's frame, it was on a look-alike."""
        self._scene = scene
        seen = {one.id: one for one in scene.objects if not one.misses}
        self._alike &= {one.id for one in (*scene.objects, *scene.gone)}
        if own := seen.get(self.id):
            self._alike |= {i for i, o in seen.items() if o.label == own.label and not o.nests(own)}
        if not self._trail:
            return
        _, box = min(self._trail, key=lambda step: abs(step[0] - scene.time_s))
        fit = box.iou(own.box) if own else 0
        self._has_strayed = fit < _OFF_IOU and any(
            box.iou(other) >= max(_ON_IOU, fit) or (own and other.share_inside(box) >= _TAKEN_IN)
            for other in (seen[i].box for i in self._alike & seen.keys())
        )

    def _has_taken_in_another(self, own: Instance) -> bool:
        """The scene would tell too, but later."""
        if not self._scene or own.area < _SUDDEN_GROWTH * self._area:
            return False
        others = (one.box for one in self._scene.objects if one.id in self._alike)
        return any(
            other.share_inside(own.box) >= _TAKEN_IN > other.share_inside(self._box)
            for other in others
        )
