"""Tells when a locked mask has left its object for another."""

import math
from collections import deque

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


class StrayGuard:
    """SAM 2 moves to a look-alike once its object is gone, so a mask that jumps is not trusted.

    It may also slide onto one that touches its object. The scene's ids tell the two apart.
    """

    def __init__(self, instance: Instance) -> None:
        self.shown = instance
        """The last that it admitted."""
        self._alike: set[int] = set()
        """The objects that the scene has held beside it, and that it could be taken for."""
        self._scene: Scene | None = None
        self.is_broken = True
        """Until it is next told what to `trust`."""

    def trust(self, box: Box, frame: Frame) -> None:
        """The mask begins from this box."""
        self.is_broken = self._has_strayed = False
        self.seen_s, self._shot, self._box = frame.time_s, frame.shot_id, box
        self._trail = deque([(frame.time_s, box)], _TRAIL_FRAMES)

    def admits(self, own: Instance | None, frame: Frame, scene: Scene | None) -> bool:
        """Whether this mask is still on the object. Give it every frame."""
        if own:
            self._trail.append((frame.time_s, own.box))
        if scene and scene is not self._scene:
            self._compare(scene)
        if own and (self._has_strayed or self.takes_in_another(own.box)):
            own = None
        gap_s = frame.time_s - self.seen_s
        self.is_broken |= frame.shot_id is not self._shot or (own is None and gap_s > _MAX_GAP_S)
        if self.is_broken:
            return False
        last, self._box = self._box, frame.flow.moved(self._box) if frame.flow else self._box
        if own is None:
            return False
        reach = (_REACH + _REACH_PER_S * min(gap_s, _MAX_GAP_S)) * last.area**0.5
        if not any(box.padded(reach, reach).intersect(own.box).area for box in (last, self._box)):
            self.is_broken = True
            return False
        self._box, self.shown, self.seen_s = own.box, own, frame.time_s
        return True

    def takes_in_another(self, box: Box) -> bool:
        """Whether it has grown at once, over a look-alike. The scene would tell too, but later."""
        if not self._scene or box.area < _SUDDEN_GROWTH * self.shown.box.area:
            return False
        near = *self._scene.objects, *(o for o in self._scene.gone if o.hidden_s < math.inf)
        return any(
            one.box.share_inside(box) >= _TAKEN_IN > one.box.share_inside(self.shown.box)
            for one in near
            if one.id in self._alike
        )

    def _compare(self, scene: Scene) -> None:
        """The mask has strayed if, on the scene's frame, it was on a look-alike."""
        self._scene = scene
        seen = {one.id: one for one in scene.objects if not one.misses}
        _, box = min(self._trail, key=lambda step: abs(step[0] - scene.time_s))
        self._alike &= {one.id for one in (*scene.objects, *scene.gone)}
        if own := seen.get(self.shown.id):
            self._alike |= {i for i, o in seen.items() if o.label == own.label and not o.nests(own)}
        elif not (self._has_strayed or self.is_broken):  # With no entry, any other may be alike.
            self._alike |= {i for i, one in seen.items() if not one.box.intersect(box).area}
        fit = box.iou(own.box) if own else 0
        self._has_strayed = fit < _OFF_IOU and any(
            box.iou(other) >= max(_ON_IOU, fit) or (own and other.share_inside(box) >= _TAKEN_IN)
            for other in (seen[i].box for i in self._alike & seen.keys())
        )
