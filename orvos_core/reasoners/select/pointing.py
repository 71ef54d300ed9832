"""Finds the object that a box or a point on an earlier image meant."""

import math

import cv2

from orvos_core.perception.observation import Observation
from orvos_core.query.program import Pick
from orvos_core.tracking.listing import things
from orvos_core.tracking.objects import Scene, TrackedObject
from orvos_core.types.geometry import Box, Image, bounds
from orvos_core.video.flow import Flow
from orvos_core.video.frames import Frame

_NEAR_S = 0.3
_SAME_STEP_S = 0.2
_AS_SURE = 0.1
_SAME_IOU = 0.5
_MAX_GREY_CHANGE = 16
_MAX_SHARE = 0.5
"""Of the view. A point does not mean anything larger, unless nothing else is there."""


class NotThereError(Exception):
    """The message is the reason for `ABSENT`."""


def pointed_at(pick: Pick, scene: Scene, frame: Frame, seen: Observation) -> TrackedObject | Box:
    """An object of the scene, or else where the thing now is."""
    stamp_s = frame.stamp_s if pick.stamp_s is None else pick.stamp_s
    # Of frames with one stamp, as from a driver that gives none, the latest is meant.
    then_s, grey = min(reversed(scene.thumbnails), key=lambda one: abs(one[0] - stamp_s))
    if not scene.thumbnails[0][0] - _NEAR_S <= stamp_s <= frame.stamp_s + _NEAR_S:
        span = f"{scene.thumbnails[0][0]:.2f} to {frame.stamp_s:.2f}"
        raise NotThereError(f"the stamp {stamp_s:.2f} is not among the recent images, {span}")
    place = Box(*(pick.box or 2 * (pick.point or (0, 0))))
    if not place.padded(0.5, 0.5).intersect(scene.view).area:
        raise NotThereError(f"that place is outside the {frame.shape[1]}x{frame.shape[0]} image")
    known = (*scene.objects, *scene.gone) if pick.box else (*things(scene), *scene.gone)
    nearest = {o: min(o.trail, key=lambda w: abs(w.stamp_s - then_s)) for o in known if o.trail}
    boxes = {o: box for o, (s, box) in nearest.items() if abs(s - then_s) < _SAME_STEP_S}
    if pick.box:
        place = place.intersect(scene.view)
        best = max(boxes, key=lambda one: boxes[one].iou(place), default=None)
        if best and boxes[best].iou(place) >= _SAME_IOU:
            return best
    elif under := [o for o in boxes if _is_under(place, boxes[o], o, scene, seen)]:
        # A box on part of an object is less sure than the object's own.
        least = max(one.score for one in under) - _AS_SURE
        return min((one for one in under if one.score >= least), key=lambda one: boxes[one].area)
    now = _carried(place, grey, frame)
    if pick.box:
        return now
    masks = seen.models.sam.outlines_at(seen.picture, *now.centre)
    mask, _ = max(masks, key=lambda one: one[1] - (one[0].mean() > _MAX_SHARE))
    if not mask.any():
        raise NotThereError("nothing can be outlined at that point")
    return Box.around(mask)


def _is_under(point: Box, box: Box, one: TrackedObject, scene: Scene, seen: Observation) -> bool:
    """On the object itself, and not just in its box."""
    x, y = (point.x0 - box.x0) / box.width, (point.y0 - box.y0) / box.height
    if not (0 <= x < 1 and 0 <= y < 1) or box.area > _MAX_SHARE * scene.view.area:
        return False
    now = one.box
    column, row = math.floor(now.x0 + x * now.width), math.floor(now.y0 + y * now.height)
    return one in scene.gone or bool(seen.outline(now)[row, column])


def _carried(place: Box, grey: Image, frame: Frame) -> Box:
    near = place if place.area else place.padded(*[max(frame.shape) / 50] * 2)
    moved = Flow(grey, frame.thumbnail.grey, frame.shape, fine=True).moved(near)
    scale = grey.shape[1] / frame.shape[1], grey.shape[0] / frame.shape[0]
    old, new = near.scaled(*scale), moved.scaled(*scale)
    size = max(round(old.width), 1), max(round(old.height), 1)
    before = cv2.getRectSubPix(grey, size, old.centre)
    change = cv2.absdiff(before, cv2.getRectSubPix(frame.thumbnail.grey, size, new.centre)).mean()
    if change > _MAX_GREY_CHANGE or not moved.intersect(bounds(frame.rgb)).area:
        raise NotThereError("what was at that place has gone, and the scene had no object for it")
    return moved.intersect(bounds(frame.rgb))
