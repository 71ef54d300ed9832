"""Tells when a hand or a gripper touches an object, picks it up and puts it down."""

import math
from collections.abc import Sequence
from dataclasses import replace

from orvos_core.tracking.events.log import EventKind, ObjectHistory
from orvos_core.tracking.motion import FrameMotion
from orvos_core.tracking.track import Pixels, Track
from orvos_core.types.geometry import Box

_REACH = 0.1
_TIP_SHARE = 0.35
_CONTACT_LASTS_S = 1.5
_ALONE_S = 0.7
_PARTED = 0.5
_DWELL_S = 0.9
_SURE_SHIFT = 1.0
_SAME_PLACE_IOU = 0.75
_KEEPS_ITS_COLOURS = 0.75
_GRIP_S = 0.5
_GRIP_IOU, _SLIPPED_IOU = 0.85, 0.35
_RECEDED = 0.7
_VIEW_MOVES = 0.05
"""The share of the picture that changes in a step."""


class Handling:
    def __init__(self, track: Track, is_new: bool) -> None:
        self._track, self._may_be_brought = track, is_new
        self._contact: tuple[int, float] | None = None
        """The last agent at it, and when."""
        self._alone_s = self._covered_s = 0.0
        self._grip = track.box, 0.0
        """Its place in the image, and how long it has kept that while the view moved."""
        self._parting: tuple[Box, float, float] = track.box, 0, 0
        """Where it stands, and how far the agent has gone meanwhile."""
        self._doubted: tuple[Box, ObjectHistory] | None = None
        """Its place and its past before a small move, to go back to if it is still there."""

    def agent(self, now_s: float) -> int | None:
        """The id of the one that is at it, or just was."""
        contact = self._contact
        return contact[0] if contact and now_s - contact[1] <= _CONTACT_LASTS_S else None

    def note_contact(
        self, now_s: float, motion: FrameMotion, others: Sequence[Track], agents: Sequence[Track]
    ) -> None:
        """A picture cannot tell touching from passing in front, so its pixels must change too."""
        track, history = self._track, self._track.history
        near = [one for one in agents if one.is_agent and _reaches(_tip(one), track)]
        is_calm = track.in_view and track.changed_s < now_s and not history.moving
        is_disturbed = history.seen_s < track.changed_s > now_s - _ALONE_S
        if is_at_it := bool(near) and (is_disturbed or not is_calm):
            self._contact = min(near, key=lambda one: one.box.area).id, now_s
        self._covered_s = (self._covered_s + motion.seconds) * is_at_it
        is_left = not near or any(one.history.moving for one in near)
        self._alone_s = (self._alone_s + motion.seconds * is_left) * is_calm
        was_brought = self._may_be_brought and history.last(EventKind.MOVED) is not None
        is_alone = self._has_parted(near, motion) or (self._alone_s > 0 and not near)
        if (
            (is_alone or self._alone_s >= _ALONE_S)
            and self._contact
            and (history.is_held or was_brought)
        ):
            self._put_down(*self._contact, others)
        elif history.is_held and track.in_view and not self._is_itself:
            track.history = replace(history, is_held=False)
        is_touched = track.history.is_held or (history.is_free and is_at_it)
        track.history = replace(
            track.history,
            is_free=history.is_free or self._alone_s >= _ALONE_S,
            touched_by=self.agent(now_s) if is_touched else None,
        )
        if history.is_free and _DWELL_S <= self._covered_s < _DWELL_S + motion.seconds:
            track.log(EventKind.TOUCHED, now_s - self._covered_s, self.agent(now_s))

    def note_grip(
        self, now_s: float, motion: FrameMotion, gripper: Track, others: Sequence[Track]
    ) -> None:
        """Seen from the wrist, what is held keeps its place in the image while all else moves."""
        track, (place, kept_s) = self._track, self._grip
        is_near, overlap = track.in_view and _reaches(gripper.box, track), track.box.iou(place)
        is_central = abs(track.box.centre[0] - gripper.box.centre[0]) < gripper.box.width / 4
        if track.history.is_held:
            has_receded = not track.misses and track.box.area < _RECEDED * place.area
            if has_receded or overlap < _SLIPPED_IOU or not is_near:
                self._put_down(gripper.id, now_s, others)
                self._grip = track.box, 0
        elif is_near and overlap >= _GRIP_IOU and track.appearance.is_plainly_loose and is_central:
            kept_s += motion.seconds * (motion.share_changed >= _VIEW_MOVES)
            self._grip = place, kept_s
            if kept_s >= _GRIP_S and not any(one.history.is_held for one in others):
                track.log(EventKind.MOVED, now_s - kept_s)
                self._pick_up(gripper.id, now_s - kept_s, track.box, others)
        else:
            self._grip = track.box, 0
        history = track.history
        track.history = replace(
            history,
            touched_by=gripper.id if history.is_held else None,
            is_free=history.is_free or not is_near,
        )

    def note_start(self, began_s: float, now_s: float, others: Sequence[Track]) -> None:
        """It has begun to move. With an agent at it, that is its doing."""
        track = self._track
        if track.history.is_held:
            return
        self._doubted = track.rest.box, track.history
        track.log(EventKind.MOVED, began_s)
        track.history = replace(track.history, earlier_box=track.rest.box)
        is_loose = track.can_be_handled and (
            track.history.is_free or track.appearance.is_plainly_loose
        )
        if (agent := self.agent(now_s)) and is_loose and self._is_itself:
            self._pick_up(agent, began_s, track.rest.box, others)

    def takes_back_a_move(self) -> bool:
        """What is just where it was, and was never far from there, has not moved."""
        track = self._track
        if not (self._doubted and track.history.is_held):
            return False
        place, before = self._doubted
        if shift(place, track.extent) >= _SURE_SHIFT:
            self._doubted = None
        elif track.pixels is Pixels.UNCHANGED and track.extent.iou(place) > _SAME_PLACE_IOU:
            self._doubted, track.history = None, replace(before, moving=False)
            return True
        return False

    def _has_parted(self, near: Sequence[Track], motion: FrameMotion) -> bool:
        """Whether the agent has gone some way since the object last moved."""
        track, agent = self._track, min(near, key=lambda one: one.box.area, default=None)
        if track.history.moving or track.misses or shift(self._parting[0], track.extent) > _REACH:
            self._parting = track.extent, 0, 0
        elif agent and agent.movement:
            (place, x, y), (right, down, _) = self._parting, agent.movement
            scale = math.sqrt(agent.box.area) * motion.seconds
            self._parting = place, x + right * scale, y + down * scale
        return math.hypot(*self._parting[1:]) >= _PARTED * math.sqrt(track.extent.area)

    def note_return(self) -> None:
        self._may_be_brought = True

    @property
    def _is_itself(self) -> bool:
        """False once its box has slid onto the hand."""
        track = self._track
        return any(
            look.colours @ track.appearance.colours >= _KEEPS_ITS_COLOURS
            for look in track.appearance.looks[:2]
        )

    def _pick_up(self, agent: int, time_s: float, place: Box, others: Sequence[Track]) -> None:
        track = self._track
        track.log(EventKind.TOUCHED, time_s, agent)
        track.log(EventKind.PICKED_UP, time_s, agent)
        track.log_holder(EventKind.CAME_OUT_OF, place, time_s, others)
        track.history = replace(track.history, is_held=True, touched_by=agent)

    def _put_down(self, agent: int, time_s: float, others: Sequence[Track]) -> None:
        track = self._track
        track.log(EventKind.TOUCHED, time_s, agent)
        track.log(EventKind.PUT_DOWN, time_s, agent)
        track.log_holder(EventKind.WENT_INTO, track.box, time_s, others)
        track.history, self._may_be_brought = replace(track.history, is_held=False), False


def wrist_gripper(tracks: Sequence[Track]) -> Track | None:
    """A gripper that spans the bottom of the view is fixed to the camera."""
    for track in tracks:
        box, view = track.box, track.view
        is_across = box.width > view.width / 2 and box.y1 > 0.95 * view.y1 and box.y0 > view.y1 / 4
        if track.appearance.seems_an_arm and is_across:
            return track
    return None


def shift(before: Box, after: Box) -> float:
    """In own sizes. Something in front of an object moves one edge of its box, and not both."""

    def along(low: float, high: float) -> float:
        return min(abs(low), abs(high)) if low * high > 0 else 0

    x0, y0, x1, y1 = (b - a for a, b in zip(before, after, strict=True))
    return math.hypot(along(x0, x1), along(y0, y1)) / math.sqrt(before.area)


def _reaches(agent: Box, track: Track) -> bool:
    reach = _REACH * math.sqrt(track.extent.area)
    return agent.intersect(track.extent.padded(reach, reach)).area > 0


def _tip(agent: Track) -> Box:
    """The far end of an arm that reaches in from one edge. Of anything else, all of it."""
    box, view = agent.box, agent.view
    inner = view.padded(-view.width / 25, -view.height / 25)
    cut = [box.x0 < inner.x0, box.y0 < inner.y0, box.x1 > inner.x1, box.y1 > inner.y1]
    if not agent.appearance.seems_an_arm or sum(cut) != 1:
        return box
    x, y = (1 - _TIP_SHARE) * box.width, (1 - _TIP_SHARE) * box.height
    return Box(box.x0 + x * cut[0], box.y0 + y * cut[1], box.x1 - x * cut[2], box.y1 - y * cut[3])
