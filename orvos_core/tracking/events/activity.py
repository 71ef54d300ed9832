"""Turns each step of a track into events of its own: coming and going, moving and stopping."""

import math
from collections.abc import Sequence
from dataclasses import replace

from orvos_core.tracking.events.handling import Handling, shift
from orvos_core.tracking.events.log import KEEPS_MOVING, EventKind
from orvos_core.tracking.motion import FrameMotion
from orvos_core.tracking.track import Pixels, Track
from orvos_core.types.geometry import Box
from orvos_core.video.frames import Frame

_MIN_TRAVEL = 0.04
"""Own sizes that its pixels must go before a motion is an event."""
_MIN_TRAVEL_OF_VIEW = 0.01
_MIN_SHIFT = 0.3
"""The same for its box. That is less steady, but a hand in front of it does not drag it along."""
_PLAIN_CONTRAST = 0.3
_PAUSE_S = 0.45
_ABSENCE_S = 0.7


class Activity:
    """What is under way for one object, and is not yet an event."""

    def __init__(self, track: Track, is_new: bool, is_second: bool) -> None:
        """`is_new` if its place had just changed; `is_second` if it began on a known thing."""
        self._has_entered = is_new and not is_second
        self._track, self._handling = track, Handling(track, self._has_entered)
        self._run_s: float | None = None
        self._still_s: float | None = None
        """When its present motion began, and since when it has not moved."""
        self._travel = 0.0, 0.0, 0.0
        self._is_under_way = self._is_away = False

    def note_presence(self, now_s: float, others: Sequence[Track]) -> None:
        track = self._track
        if track.in_view:
            if self._has_entered and not track.history.events:
                track.log(EventKind.ENTERED, track.history.seen_s)
                track.log_holder(EventKind.CAME_OUT_OF, track.box, track.history.seen_s, others)
            if self._is_away:
                track.log(EventKind.RETURNED, now_s)
                self._handling.note_return()
            self._is_away = False
            return
        track.history = replace(track.history, moving=False)
        if track.is_inside and now_s - track.seen_s < _ABSENCE_S:
            for box in (track.box, self._ahead()):
                track.log_holder(EventKind.WENT_INTO, box, track.seen_s, others)
        elif not self._is_away and now_s - track.seen_s >= _ABSENCE_S:
            is_behind = track.history.last(EventKind.WENT_INTO) == track.seen_s
            is_under_a_hand = self._handling.agent(now_s) and not self._is_under_way
            if not (track.is_inside and (is_behind or is_under_a_hand)):
                self._is_away = True
                track.log(EventKind.LEFT, track.seen_s)

    def note_step(
        self,
        frame: Frame,
        motion: FrameMotion,
        others: Sequence[Track],
        agents: Sequence[Track],
        gripper: Track | None,
        min_speed: float,
    ) -> None:
        """`gripper` is the one that the camera is fixed to, if it is on a wrist."""
        track, now_s = self._track, frame.time_s
        if track.in_view:
            self._note_speed(now_s, motion, min_speed)
        if gripper:  # Near things slide past such a camera at every speed, so only a grip counts.
            if track.can_be_handled:
                self._handling.note_grip(now_s, motion, gripper, others)
            return
        if track.can_be_handled or track.history.is_held:
            self._handling.note_contact(now_s, motion, others, agents)
            self._is_under_way &= not self._handling.takes_back_a_move()
        if not track.in_view:
            return
        if not self._is_under_way and self._has_gone(now_s):
            self._is_under_way = True
            self._handling.note_start(now_s if self._run_s is None else self._run_s, now_s, others)
        elif self._still_s is not None and now_s - self._still_s >= _PAUSE_S:
            if self._is_under_way:
                track.log(EventKind.STOPPED, self._still_s)
            if self._is_under_way or not (self._handling.agent(now_s) or track.misses):
                track.settle(frame)
            self._is_under_way, self._run_s, self._travel = False, None, (0, 0, 0)

    def _ahead(self) -> Box:
        """Where it was moving to. A detector's box stops at the edge of what hides it."""
        box, (x, y, _) = self._track.box, self._travel
        if not (self._is_under_way and (x or y)):
            return box
        longest = max(abs(x), abs(y))
        return box.moved(box.width * x / longest, box.height * y / longest)

    def _note_speed(self, now_s: float, motion: FrameMotion, min_speed: float) -> None:
        track, history, before_s = self._track, self._track.history, now_s - motion.seconds
        if (movement := track.movement) is None:
            return
        moving = movement.speed >= min_speed * (KEEPS_MOVING if history.moving else 1)
        began_still = not moving if history.began_still is None else history.began_still
        track.history = replace(history, movement=movement, moving=moving, began_still=began_still)
        if moving:
            x, y, z = (t + v * motion.seconds for t, v in zip(self._travel, movement, strict=True))
            self._run_s = before_s if self._run_s is None else self._run_s
            self._travel, self._still_s, track.has_stirred = (x, y, z), None, True
        elif self._still_s is None or (self._handling.agent(now_s) and track.changed_s == now_s):
            self._still_s = before_s

    def _has_gone(self, now_s: float) -> bool:
        track, (x, y, z) = self._track, self._travel
        rest, is_touched = track.rest.box, self._handling.agent(now_s) is not None
        if (not track.misses or track.pixels is Pixels.FOUND) and track.can_be_handled:
            is_pulled = is_touched and track.appearance.contrast > _PLAIN_CONTRAST
            if (
                max(shift(rest, track.extent), is_pulled * _outgrowth(rest, track.extent))
                >= _MIN_SHIFT
            ):
                return True
        least = _MIN_TRAVEL_OF_VIEW * track.view.width / math.sqrt(track.extent.area)
        has_travelled = math.hypot(x, y, z / 2) >= max(_MIN_TRAVEL, least)
        is_dragged_along = is_touched and track.history.is_free and shift(rest, track.extent) < 0.15
        return has_travelled and not is_dragged_along


def _outgrowth(before: Box, after: Box) -> float:
    """In own sizes. A cloth that is lifted by one corner reaches out, and keeps the others."""
    beyond = before.x0 - after.x0, before.y0 - after.y0, after.x1 - before.x1, after.y1 - before.y1
    return max(beyond) / math.sqrt(before.area) * (after.area < 2 * before.area)
