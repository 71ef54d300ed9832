"""One object as the scene follows it: its place, its appearance and what it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import cv2
import numpy as np

from orvos_core.geometry import Box, Floats, Image, bounds
from orvos_core.paper.reservoir import Reservoir
from orvos_core.perception.vocabulary import AGENTS, BACKDROP, NOUNS, OF_A_PERSON
from orvos_core.scene.events import EventKind, ObjectHistory
from orvos_core.scene.motion import STILL, Motion, Movement
from orvos_core.scene.objects import Crop, Look, TrackedObject, Waypoint
from orvos_core.scene.sightings import Detection, Sightings
from orvos_core.scene.smoothing import moving_average, total_weight
from orvos_core.video.frames import Frame, Picture
from orvos_core.video.patches import own_colours, patch, search, share_changed

UNCHANGED = 0.08
"""The share of a patch that may differ."""
_FOUND = 0.3
_EXPLAINED_SHARE = 0.9
_COVERED_COLOURS = 0.8
_SAME_LOOK_COLOURS = 0.9
_SAME_LOOK_GROWTH = 1.6
_CLASS_HALF_LIFE_S = 30.0
_APPEARANCE_HALF_LIFE_S = 1.0
_FIRST_LOOKS = 3
_LOOKS_READ, _LOOKS_KEPT = 6, 12
_LOOK_PERIOD_S = 0.5
_TRAIL_S, TRAIL_STEPS = 30.0, 128
_EDGE_SHARE = 0.015
_PLAIN_CONTRAST = 0.18
_LOOSE_CONTRAST = 0.45
_NAMED_SCORE = 0.8
_ARM_SHARE = 0.3
_PLAIN_SCORE = 0.4
_STANDS_OUT = 0.35


class Pixels(Enum):
    """What has become of an object's pixels since the last step."""

    UNCHANGED = auto()
    FOUND = auto()
    CHANGED = auto()
    """Much of its colours is still there."""
    GONE = auto()


@dataclass(frozen=True, eq=False)
class Candidate:
    """A detection, with the appearance by which it is matched."""

    detection: Detection
    colours: Floats
    contrast: float
    is_proposal: bool

    @classmethod
    def of(cls, box: Box, seen: Sightings, picture: Picture, is_proposal: bool) -> "Candidate":
        return cls(seen.detection(box), *own_colours(picture, box), is_proposal)

    @property
    def box(self) -> Box:
        return self.detection.box

    @property
    def score(self) -> float:
        return max(self.detection.objectness, min(self.contrast / (2 * _STANDS_OUT), 0.75))


@dataclass
class Rest:
    """Where an object last stood still, and how it looked there."""

    box: Box
    patch: Image
    colours: Floats


class Track:
    def __init__(self, id_: int, first: Candidate, seen: Sightings, frame: Frame) -> None:
        self.id, self.view, box = id_, bounds(frame.rgb), first.box
        self.extent = self.last_extent = box
        self.history = ObjectHistory(frame.time_s, first_box=box, earlier_box=box)
        self.pixels, self.misses, self.hits = Pixels.FOUND, 0, 0
        self.in_view, self.shot_id = True, frame.shot_id
        self.seen_s = self.detected_s = self.proposed_s = frame.time_s
        self.movement: Movement | None = None
        self.colours, self.descriptor = first.colours, first.detection.descriptor
        self.class_scores = first.detection.class_scores
        self.score, self.contrast, self.arm_share = first.score, first.contrast, 0.0
        self.has_stirred = self.was_still = False
        self.is_part = False
        """It has always lain in a surer object that holds nothing, as a cap does in a bottle."""
        self.crop: Crop | None = None
        self.crop_s = self._look_s = -np.inf
        self.trail: tuple[Waypoint, ...] = ()
        self.looks: tuple[Look, ...] = ()
        self._reservoir: Reservoir[Look] = Reservoir(_LOOKS_READ, _LOOKS_KEPT)
        self._class_weight = self._appearance_weight = 0.0
        self._crop_colours, self._patch = first.colours, patch(frame.keyframe, box)
        self._calm, self.changed_s = (box, self._patch), frame.time_s
        self.link(first, seen, frame)
        self.rest = Rest(box, self._patch, first.colours)

    @property
    def box(self) -> Box:
        return self.extent.intersect(self.view)

    @property
    def is_agent(self) -> bool:
        is_arm = self.has_stirred and self.seems_an_arm
        return is_arm or (self.label in AGENTS and self.score > 0.3)

    @property
    def seems_an_arm(self) -> bool:
        return self._is_arm_now or self.arm_share > _ARM_SHARE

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

    @property
    def can_be_handled(self) -> bool:
        """A plain thing of modest size, and not the background or a box on part of an arm."""
        is_plain = (
            self.contrast >= _PLAIN_CONTRAST and self.score >= _PLAIN_SCORE
        ) or self._is_named
        return (
            is_plain
            and not (self.is_agent or self.is_part)
            and self.extent.area < self.view.area / 3
        )

    @property
    def is_plainly_loose(self) -> bool:
        """It looks too unlike an arm or a hand to be part of one."""
        return (
            self.contrast >= _LOOSE_CONTRAST or self._is_named
        ) and self.label not in OF_A_PERSON

    @property
    def label(self) -> str:
        """The detectors take a robot's arm for anything, and anything for one until it moves."""
        if self.arm_share > _ARM_SHARE and self.has_stirred:
            return "robot arm"
        return NOUNS[int(self.class_scores.argmax())]

    def predict(self, frame: Frame, motion: Motion) -> None:
        """Move to where its pixels have gone."""
        picture, self.last_extent = frame.keyframe, self.extent
        self.movement, still = STILL, self.shift_with_camera(motion)
        self._note_change(frame, motion)
        stayed = self._difference(picture, still)
        if stayed > UNCHANGED and self._is_at_rest(picture):
            self.extent, self.pixels, self._patch = self.rest.box, Pixels.UNCHANGED, self.rest.patch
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

    def shift_with_camera(self, motion: Motion) -> Box:
        if motion.camera_has_moved:
            self.extent, self.rest.box = (
                motion.if_still(self.extent),
                motion.if_still(self.rest.box),
            )
            past = self.history
            first, earlier = (
                box and motion.if_still(box) for box in (past.first_box, past.earlier_box)
            )
            self.history = replace(past, first_box=first, earlier_box=earlier)
        return self.extent

    def link(self, found: Candidate, seen: Sightings, frame: Frame) -> None:
        """This frame's box for it."""
        detection, elapsed_s = found.detection, frame.time_s - self.detected_s
        self.extent = _extended(found.box, self.extent, self.view)
        self._patch = patch(frame.keyframe, self.extent)
        self.in_view, self.misses, self.detected_s = True, 0, frame.time_s
        self.shot_id, self._is_arm_now = frame.shot_id, detection.may_be_arm
        if found.is_proposal:
            self.hits, self.proposed_s = self.hits + 1, frame.time_s
        total = self._class_weight = total_weight(self._class_weight, elapsed_s, _CLASS_HALF_LIFE_S)
        self.class_scores = moving_average(self.class_scores, detection.class_scores, total)
        self.score = moving_average(self.score, found.score, total)
        self.contrast = moving_average(self.contrast, found.contrast, total)
        self.arm_share = moving_average(self.arm_share, float(detection.may_be_arm), total)
        total = total_weight(self._appearance_weight, elapsed_s, _APPEARANCE_HALF_LIFE_S)
        self._appearance_weight = total
        self.colours = _unit(moving_average(self.colours, found.colours, total))
        self.descriptor = _unit(moving_average(self.descriptor, detection.descriptor, total))
        is_new_look = self.crop is None or not self._resembles_crop(found)
        is_due = is_new_look and frame.time_s - self._look_s >= _LOOK_PERIOD_S
        if is_due or self._reservoir.written < _FIRST_LOOKS:
            evidence = seen.evidence(found.box)
            self._reservoir.append(Look(found.box, found.colours, detection.descriptor, evidence))
            self.looks, self._look_s = tuple(dict.fromkeys(self._reservoir.read())), frame.time_s
        # A hand over it, or the frame's edge across it, would only spoil a good crop.
        is_obscured = self.history.is_free and self.history.touched_by is not None
        if self.crop is None or (is_new_look and not is_obscured):
            self.renew_crop(seen, frame)

    def renew_crop(self, seen: Sightings, frame: Frame) -> None:
        self.crop, self.crop_s = seen.crop(self.box), frame.time_s
        self._crop_colours = own_colours(frame.keyframe, self.box)[0]

    def differs_from_crop(self, frame: Frame) -> bool:
        crop = self.crop
        return (
            not crop
            or share_changed(patch(crop.picture, crop.box), patch(frame.keyframe, self.box))
            > UNCHANGED
        )

    def settle(self, frame: Frame) -> None:
        """It is at rest here."""
        self.rest = Rest(self.extent, patch(frame.keyframe, self.extent), self.colours)

    def mark(self, frame: Frame) -> None:
        """It is in view on this frame."""
        recent = (w for w in self.trail[1 - TRAIL_STEPS :] if frame.stamp_s - w.stamp_s < _TRAIL_S)
        self.was_still = not (self.history.moving or self.history.is_held)
        self.trail, self.seen_s = (*recent, Waypoint(frame.stamp_s, self.box)), frame.time_s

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

    def snapshot(self) -> TrackedObject:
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
            self.crop,
            self.looks,
            self.trail,
        )

    @property
    def _is_named(self) -> bool:
        is_steady = self.class_scores.max() > 0.5 and self.label not in BACKDROP
        return bool(self.score >= _NAMED_SCORE and is_steady)

    def _note_change(self, frame: Frame, motion: Motion) -> None:
        """Against the last change and not the last step, so that a slow one adds up."""
        box, before = motion.if_still(self._calm[0]), self._calm[1]
        self._calm = box, before
        if not self.in_view or share_changed(patch(frame.keyframe, box), before) > UNCHANGED:
            self._calm = self.extent, patch(frame.keyframe, self.extent)
            self.changed_s = frame.time_s

    def _found(self, picture: Picture, motion: Motion, stayed: float) -> Box | None:
        flowed = motion.flow.moved(self.last_extent)
        places = flowed, search(picture, self._patch, flowed)
        difference, best = min((self._difference(picture, box), box) for box in places)
        return best if difference <= min(_FOUND, 0.7 * stayed) else None

    def _go_with_flow(self, picture: Picture, motion: Motion) -> None:
        """The flow in a resting object's box may be a hand's, so it must explain the pixels."""
        flowed = motion.flow.moved(self.last_extent)
        moved, stayed = (
            cv2.norm(patch(picture, box), self._patch, cv2.NORM_L1) for box in (flowed, self.extent)
        )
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
            not (is_away and share_changed(self._patch, rest.patch) <= _FOUND)
            and rest.box.share_inside(self.view) > 0.9
            and share_changed(patch(picture, rest.box), rest.patch) <= UNCHANGED
        )

    def _difference(self, picture: Picture, box: Box) -> float:
        is_seen = box.share_inside(self.view) > 0.2
        return share_changed(patch(picture, box), self._patch) if is_seen else 1

    def _likeness_at(self, picture: Picture, box: Box) -> float:
        seen = box.intersect(self.view)
        return float(own_colours(picture, seen)[0] @ self.colours) if seen.area else 0

    def _resembles_crop(self, found: Candidate) -> bool:
        assert self.crop
        areas = sorted([found.box.area, self.crop.box.area])
        is_alike = found.colours @ self._crop_colours >= _SAME_LOOK_COLOURS
        return bool(is_alike and areas[1] <= _SAME_LOOK_GROWTH * areas[0])


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)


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
