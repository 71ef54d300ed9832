"""A scene's objects as a planner is told of them."""

import math

from orvos_core.perception.positions import position_in
from orvos_core.tracking.config import TRACKING
from orvos_core.tracking.objects import Scene, TrackedObject
from orvos_core.types.geometry import Box, Vector
from orvos_core.types.result import SceneObject
from orvos_core.video.frames import OWN_BODY_SHARE, Frame

_REMEMBERED_SCORE = 0.5
_TWIN_M = 0.05


def things(scene: Scene) -> list[TrackedObject]:
    """The surest first, without the background, parts or stacks."""
    likely = (one for one in scene.objects if one.score >= TRACKING.thing_score or one.is_agent)
    return sorted((one for one in likely if one.is_one_thing), key=lambda one: -one.score)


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
        if not one.may_be_back
        and (body is None or body[one.box.middle.slices].mean() <= OWN_BODY_SHARE)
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
    score, parent_id = float(one.score), one.parent_id
    return SceneObject(one.id, one.label, score, box, position, stamp_s, in_view, parent_id)
