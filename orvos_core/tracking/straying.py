"""Tells when a locked mask has left its object for another."""

from collections import deque

from orvos_core.tracking.objects import Scene, TrackedObject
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
_TWIN_COLOURS = 0.97


class StrayGuard:
    """SAM 2 moves to a look-alike once its object is gone, so a mask that jumps is not trusted.

    It may also slide onto one that touches its object. The scene's ids tell the two apart.
    """

    def __init__(self, instance: Instance) -> None:
        self.shown = instance
        """The last that it admitted."""
        self._alike: dict[int, TrackedObject] = {}
        """Those that it could be taken for, as they were last detected."""
        self._may_be_swapped = False
        """Since it was last shown, it has been in one box with a twin."""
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
        if own and (self._has_strayed or self._takes_in_another(own.box)):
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
        self._may_be_swapped = False
        return True

    def may_resume_at(self, box: Box) -> bool:
        return not (self._may_be_swapped or self._takes_in_another(box))

    def _takes_in_another(self, box: Box) -> bool:
        """Whether it has grown at once, over a look-alike. The scene would tell too, but later."""
        last = self.shown.box
        return box.area >= _SUDDEN_GROWTH * last.area and any(
            one.box.share_inside(box) >= _TAKEN_IN > one.box.share_inside(last)
            for one in self._alike.values()
        )

    def _compare(self, scene: Scene) -> None:
        """The mask has strayed if, on the scene's frame, it was on a look-alike."""
        self._scene = scene
        seen = {one.id: one for one in scene.objects if not one.misses}
        _, box = min(self._trail, key=lambda step: abs(step[0] - scene.time_s))
        known = (one.id for one in (*scene.objects, *scene.gone))
        self._alike = {i: seen.get(i, self._alike[i]) for i in known if i in self._alike}
        if own := seen.get(self.shown.id):
            self._alike |= {
                i: o for i, o in seen.items() if o.label == own.label and not o.nests(own)
            }
        elif not (self._has_strayed or self.is_broken):  # With no entry, any other may be alike.
            self._alike |= {i: one for i, one in seen.items() if not one.box.intersect(box).area}
        others = (one for one in scene.objects if one.id in self._alike)
        if own and any(_holds_its_twin(own, one) for one in others):
            self._has_strayed = self._may_be_swapped = True
            return
        fit = box.iou(own.box) if own else 0
        self._has_strayed = fit < _OFF_IOU and any(
            box.iou(other) >= max(_ON_IOU, fit) or (own and other.share_inside(box) >= _TAKEN_IN)
            for other in (seen[i].box for i in self._alike.keys() & seen.keys())
        )


def _holds_its_twin(one: TrackedObject, other: TrackedObject) -> bool:
    """A detector gives two that touch one box."""
    is_around = other.box.share_inside(one.box) >= _TAKEN_IN
    if not (
        is_around and one.box.area >= _SUDDEN_GROWTH * other.box.area and one.looks and other.looks
    ):
        return False
    return bool(one.looks[0].colours @ other.looks[0].colours >= _TWIN_COLOURS)
