"""One object as the scene follows it: where its pixels have gone."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from orvos_core.perception.vocabulary import AGENTS
from orvos_core.tracking.appearance import Appearance, Sighting
from orvos_core.tracking.config import TRACKING
from orvos_core.tracking.events.log import EventKind, ObjectHistory
from orvos_core.tracking.motion import STILL, FrameMotion, Movement
from orvos_core.tracking.objects import TrackedObject, Waypoint, with_latest
from orvos_core.tracking.sightings import Sightings
from orvos_core.types.geometry import Box, Vector, bounds
from orvos_core.video.frames import Frame, Picture
from orvos_core.video.patches import Patch, own_colours

UNCHANGED = 0.08
"""The share of a patch that may differ."""
_FOUND = 0.3
_EXPLAINED_SHARE = 0.9
_COVERED_COLOURS = 0.8
_EDGE_SHARE = 0.015
_MIN_AGENT_SCORE = 0.3
_PLACES = 8


class Pixels(Enum):
    """What has become of an object's pixels since the last step."""

    UNCHANGED = auto()
    FOUND = auto()
    CHANGED = auto()
    """Much of its colours is still there."""
    GONE = auto()


@dataclass
class Rest:
    """Where an object last stood still, and how it looked there."""

    box: Box
    patch: Patch


class Track:
    def __init__(self, id_: int, first: Sighting, seen: Sightings, frame: Frame) -> None:
        self.id, self.view, box = id_, bounds(frame.rgb), first.box
        self.extent = self.last_extent = box
        self.appearance = Appearance(first, frame.time_s)
        self.history = ObjectHistory(frame.time_s, first_box=box, earlier_box=box)
        self.pixels, self.misses, self.hits = Pixels.FOUND, 0, 0
        self.in_view, self.shot_id = True, frame.shot_id
        self.seen_s = self.detected_s = self.proposed_s = self.changed_s = frame.time_s
        self.movement: Movement | None = None
        self.has_stirred = self.was_still = False
        self.parent_id: int | None = None
        self.is_part = self.is_stack = False
        self.trail: tuple[Waypoint, ...] = ()
        self.places: deque[Vector] = deque(maxlen=_PLACES)
        """The latest, in the fixed frame. The last few may be of what came in front of it."""
        self.may_be_back = False
        """It has just begun, and may yet turn out to be one that was lost."""
        self.patch = first.patch
        self._calm = box, self.patch
        self.rest = Rest(box, self.patch)
        self.link(first, seen, frame)

    @property
    def box(self) -> Box:
        return self.extent.intersect(self.view)

    @property
    def place(self) -> Vector | None:
        return self.places[-1] if self.places else None

    @property
    def seems_there(self) -> bool:
        """It was in view, or its pixels have come back."""
        return self.in_view or self.pixels is Pixels.UNCHANGED

    @property
    def is_inside(self) -> bool:
        """Clear of the frame's edges."""
        return not self.extent.is_cut_by(self.view)

    @property
    def score(self) -> float:
        return self.appearance.score

    @property
    def label(self) -> str:
        """The detectors take a robot's arm for anything, and anything for one until it moves."""
        is_arm = self.has_stirred and self.appearance.is_mostly_an_arm
        return "robot arm" if is_arm else self.appearance.noun

    @property
    def is_agent(self) -> bool:
        is_arm = self.has_stirred and self.appearance.seems_an_arm
        return is_arm or (self.label in AGENTS and self.score > _MIN_AGENT_SCORE)

    @property
    def can_be_handled(self) -> bool:
        is_modest = self.extent.area < self.view.area / 3
        return self.appearance.is_plain and is_modest and not (self.is_agent or self.is_part)

    @property
    def reach(self) -> Box:
        """Its box, out to any edge of the frame that it is coming in by."""
        box, last, view = self.box, self.last_extent, self.view
        inner = view.padded(-_EDGE_SHARE * view.width, -_EDGE_SHARE * view.height)
        return Box(
            view.x0 if last.x0 < inner.x0 else box.x0,
            view.y0 if last.y0 < inner.y0 else box.y0,
            view.x1 if last.x1 > inner.x1 else box.x1,
            view.y1 if last.y1 > inner.y1 else box.y1,
        )

    def predict(self, frame: Frame, motion: FrameMotion) -> None:
        """Move to where its pixels have gone."""
        picture, self.last_extent = frame.keyframe, self.extent
        self.movement, still = STILL, self.shift_with_camera(motion)
        self._note_change(frame, motion)
        stayed = self._difference(picture, still)
        if stayed > UNCHANGED and self._is_at_rest(picture):
            self.extent, self.pixels, self.patch = self.rest.box, Pixels.UNCHANGED, self.rest.patch
        elif not self.in_view:
            self.pixels = Pixels.UNCHANGED if stayed <= UNCHANGED else Pixels.GONE
        elif stayed <= UNCHANGED:
            self.pixels = Pixels.UNCHANGED
            if stayed or motion.camera_has_moved:
                self._go_with_flow(picture, motion)
        elif found := self._found(picture, motion, stayed):
            self.movement = motion.movement(self.last_extent.intersect(self.view))
            self.extent, self.pixels = found, Pixels.FOUND
        else:  # It has changed its shape, or something has come in front of it.
            self.pixels = Pixels.CHANGED
            self._go_with_flow(picture, motion)
            is_there = self._likeness_at(picture, self.extent) >= _COVERED_COLOURS
            self.pixels = Pixels.CHANGED if is_there else Pixels.GONE

    def shift_with_camera(self, motion: FrameMotion) -> Box:
        if motion.camera_has_moved:
            self.extent = motion.if_still(self.extent)
            self.rest.box = motion.if_still(self.rest.box)
            past = self.history
            first, earlier = (
                box and motion.if_still(box) for box in (past.first_box, past.earlier_box)
            )
            self.history = replace(past, first_box=first, earlier_box=earlier)
        return self.extent

    def link(self, found: Sighting, seen: Sightings, frame: Frame) -> None:
        """This frame's box for it."""
        if self.shot_id is not frame.shot_id:
            self.extent, self.movement = found.box, None
            self.rest = Rest(found.box, found.patch)
        self.extent = _extended(found.box, self.extent, self.view)
        self.patch = found.patch if self.extent == found.box else Patch(frame.keyframe, self.extent)
        self.in_view, self.shot_id, self.misses = True, frame.shot_id, 0
        self.detected_s = frame.time_s
        if found.is_proposal:
            self.hits, self.proposed_s = self.hits + 1, frame.time_s
        # What is left of a still object at the picture's edge is off its centre.
        is_telling = self.is_inside or self.history.moving or not self.place
        if is_telling and found.place:
            self.places.append(found.place)
        is_obscured = self.history.is_free and self.history.touched_by is not None
        self.appearance.add(found, seen, frame, is_obscured)

    def was_left_at(self, place: Vector | None) -> bool:
        return bool(self.place and place and math.dist(self.place, place) < TRACKING.same_place_m)

    def was_apart_from(self, other: "Track") -> bool:
        """Whether both have been detected since both began, and have had places of their own."""
        places, began_s = dict(self.trail), max(self.history.seen_s, other.history.seen_s)
        return min(self.proposed_s, other.proposed_s) >= began_s and any(
            stamp_s in places and not box.iou(places[stamp_s]) for stamp_s, box in other.trail
        )

    def differs_from_crop(self, frame: Frame) -> bool:
        crop, now = self.appearance.crop, Patch(frame.keyframe, self.box)
        return not crop or now.share_changed(Patch(crop.picture, crop.box)) > UNCHANGED

    def settle(self, frame: Frame) -> None:
        """It is at rest here."""
        self.rest = Rest(self.extent, Patch(frame.keyframe, self.extent))

    def mark(self, frame: Frame) -> None:
        """It is in view on this frame."""
        self.was_still = not (self.history.moving or self.history.is_held)
        self.trail = with_latest(self.trail, Waypoint(frame.stamp_s, self.box))
        self.seen_s = frame.time_s

    def log(self, kind: EventKind, time_s: float, other: int | None = None) -> None:
        self.history = self.history.with_event(kind, time_s, other)

    def log_holder(
        self, kind: EventKind, box: Box, time_s: float, others: Sequence["Track"]
    ) -> None:
        """With the smallest other thing that covers most of the box, if there is one."""
        holders = [
            other
            for other in others
            if other.can_be_handled
            and 1.5 * box.area < other.box.area
            and box.share_inside(other.box) > 0.5
        ]
        holder = min(holders, key=lambda other: other.box.area, default=None)
        if holder and self.history.last(kind) != time_s:
            self.log(kind, time_s, holder.id)

    def snapshot(self, frame: Frame) -> TrackedObject:
        is_hidden = not self.in_view and self.is_inside and self.shot_id is frame.shot_id
        box = self.box if self.in_view or not self.trail else self.trail[-1].box
        return TrackedObject(
            self.id,
            box,
            self.extent if self.in_view else box,
            self.history,
            self.label,
            self.score,
            self.is_agent,
            self.can_be_handled,
            self.misses,
            frame.time_s - self.seen_s if is_hidden else math.inf,
            self.appearance.crop,
            self.appearance.looks,
            self.trail,
            place=self.place,
            parent_id=self.parent_id,
            may_be_back=self.may_be_back,
            is_one_thing=not (self.is_part or self.is_stack),
        )

    def _note_change(self, frame: Frame, motion: FrameMotion) -> None:
        """Against the last change and not the last step, so that a slow one adds up."""
        box, before = motion.if_still(self._calm[0]), self._calm[1]
        self._calm = box, before
        if not self.in_view or before.share_changed(Patch(frame.keyframe, box)) > UNCHANGED:
            self._calm = self.extent, Patch(frame.keyframe, self.extent)
            self.changed_s = frame.time_s

    def _found(self, picture: Picture, motion: FrameMotion, stayed: float) -> Box | None:
        flowed = motion.flow.moved(self.last_extent)
        places = flowed, self.patch.found_near(picture, flowed)
        difference, best = min((self._difference(picture, box), box) for box in places)
        return best if difference <= min(_FOUND, 0.7 * stayed) else None

    def _go_with_flow(self, picture: Picture, motion: FrameMotion) -> None:
        """The flow in a resting object's box may be a hand's, so it must explain the pixels."""
        flowed = motion.flow.moved(self.last_extent)
        moved, stayed = (self.patch.distance(Patch(picture, box)) for box in (flowed, self.extent))
        is_under_way = self.history.moving or self.history.began_still is None
        if moved < _EXPLAINED_SHARE * stayed or (
            is_under_way and self.pixels is not Pixels.UNCHANGED
        ):
            self.movement = motion.movement(self.last_extent.intersect(self.view))
            self.extent = flowed

    def _is_at_rest(self, picture: Picture) -> bool:
        """If it is plainly on its way elsewhere, what is now in its place is a look-alike."""
        rest = self.rest
        is_away = self.history.moving and not (self.misses or self.extent.iou(rest.box))
        return (
            not (is_away and self.patch.share_changed(rest.patch) <= _FOUND)
            and rest.box.share_inside(self.view) > 0.9
            and rest.patch.share_changed(Patch(picture, rest.box)) <= UNCHANGED
        )

    def _difference(self, picture: Picture, box: Box) -> float:
        is_seen = box.share_inside(self.view) > 0.2
        return self.patch.share_changed(Patch(picture, box)) if is_seen else 1

    def _likeness_at(self, picture: Picture, box: Box) -> float:
        seen = box.intersect(self.view)
        return float(own_colours(picture, seen)[0] @ self.appearance.colours) if seen.area else 0


def _extended(box: Box, expected: Box, view: Box) -> Box:
    """Past the edges that it touches, as far as both its motion and its earlier size suggest."""
    inner = view.padded(-_EDGE_SHARE * view.width, -_EDGE_SHARE * view.height)
    most = box.padded(max(expected.width - box.width, 0), max(expected.height - box.height, 0))
    reach = expected.intersect(most)
    return Box(
        min(box.x0, reach.x0) if box.x0 < inner.x0 else box.x0,
        min(box.y0, reach.y0) if box.y0 < inner.y0 else box.y0,
        max(box.x1, reach.x1) if box.x1 > inner.x1 else box.x1,
        max(box.y1, reach.y1) if box.y1 > inner.y1 else box.y1,
    )
