"""A scene's objects as a planner is told of them."""

import math

from orvos_core.perception.positions import position_in
from orvos_core.perception.vocabulary import MAY_HOLD
from orvos_core.tracking.objects import Scene, TrackedObject
from orvos_core.tracking.overlaps import overlapping
from orvos_core.types.geometry import Box, Vector
from orvos_core.types.result import SceneObject
from orvos_core.video.frames import OWN_BODY_SHARE, Frame

_MIN_SCORE = 0.3
_PART_SHARE = 0.9
_REMEMBERED_SCORE = 0.5
_TWIN_M = 0.05


def things(scene: Scene) -> list[TrackedObject]:
    """The surest first, without the background, and without boxes on parts of others."""
    likely = [one for one in scene.objects if one.score >= _MIN_SCORE or one.is_agent]
    likely.sort(key=lambda one: -one.score)
    wholes = overlapping(likely, (o for o in likely if o.label not in MAY_HOLD and o.score > 0.8))
    return [
        one
        for one in likely
        if not any(
            whole.score > one.score + 0.2 and one.box.share_inside(whole.box) > _PART_SHARE
            for whole in wholes[one]
        )
    ]


def remembered(scene: Scene) -> list[TrackedObject]:
    """Things that are out of sight, the last seen first."""
    sure = [one for one in scene.gone if one.score >= _REMEMBERED_SCORE and one.looks and one.trail]
    return sorted(sure, key=lambda one: -one.trail[-1].stamp_s)


def listed(scene: Scene, frame: Frame) -> tuple[SceneObject, ...]:
    """After those in view come the others that have a place in a fixed frame."""
    body = frame.self_mask
    in_view = [
        described(one, position_in(one.box, frame))
        for one in things(scene)
        if body is None or body[one.box.middle.slices].mean() <= OWN_BODY_SHARE
    ]
    known = list(in_view)
    for one in remembered(scene):
        # An object that was not recognised on its return has a newer entry.
        places = (other.position for other in known if other.label == one.label)
        if one.place and not any(p and math.dist(p, one.place) < _TWIN_M for p in places):
            known.append(described(one, one.place, in_view=False))
    return tuple(known)


def described(one: TrackedObject, position: Vector | None, in_view: bool = True) -> SceneObject:
    box, stamp_s = Box(*map(round, one.box)), one.trail[-1].stamp_s
    return SceneObject(one.id, one.label, float(one.score), box, position, stamp_s, in_view)
