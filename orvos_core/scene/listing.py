"""A scene's objects as a planner is told of them."""

import numpy as np

from orvos_core.api.result import SceneObject
from orvos_core.geometry import Box, Vector
from orvos_core.perception.vocabulary import MAY_HOLD
from orvos_core.scene.depth import surface_of
from orvos_core.scene.objects import Scene, TrackedObject
from orvos_core.scene.overlaps import overlapping
from orvos_core.video.depth import Depth
from orvos_core.video.frames import OWN_BODY_SHARE, Frame

_MIN_SCORE = 0.3
_PART_SHARE = 0.9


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


def listed(scene: Scene, frame: Frame) -> tuple[SceneObject, ...]:
    depth, body = frame.depth(), frame.self_mask
    return tuple(
        SceneObject(
            one.id,
            one.label,
            float(one.score),
            Box(*map(round, one.box)),
            _position(one.box, depth) if depth else None,
            one.trail[-1].stamp_s,
        )
        for one in things(scene)
        if body is None or body[_middle(one.box)].mean() <= OWN_BODY_SHARE
    )


def _middle(box: Box) -> tuple[slice, slice]:
    return box.padded(-box.width / 5, -box.height / 5).slices


def _position(box: Box, depth: Depth) -> Vector | None:
    """Of the surface that fills most of the box's middle."""
    middle = np.zeros(depth.metres.shape, bool)
    middle[_middle(box)] = True
    surface = surface_of(middle, depth)
    return surface.position if surface else None
