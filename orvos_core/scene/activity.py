"""Turns each step of the tracks into events: coming and going, moving, and being handled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from orvos_core.geometry import Box
from orvos_core.scene.events import KEEPS_MOVING, EventKind
from orvos_core.scene.motion import Motion
from orvos_core.scene.track import Pixels, Track
from orvos_core.video.frames import Frame

_MIN_TRAVEL = 0.1
"""Own sizes that its pixels must go before a motion is an event."""
_MIN_SHIFT = 0.4
"""The same for its box, which is less steady."""
_PAUSE_S = 0.45
_ALONE_S = 0.7
_ABSENCE_S = 0.7
_DWELL_S = 0.9
_REACH = 0.1
_CONTACT_LASTS_S = 1.5


@dataclass
class Activity:
    """What is under way for one object, and is not yet an event."""

    is_new: bool = False
    """Its place had just changed when it was first seen."""
    run_s: float | None = None
    """When its present motion began."""
    travel: tuple[float, float, float] = (0, 0, 0)
    is_under_way: bool = False
    still_s: float | None = None
    """Since when it has not moved."""
    alone_s: float = 0.0
    """How long it has stayed put, clear of any agent or while that moved."""
    contact: tuple[int, float] | None = None
    """The last agent at it, and when."""
    covered_s: float = 0.0
    is_away: bool = False
    away_s: float = 0.0


def observe(
    tracks: Mapping[Track, Activity], frame: Frame, motion: Motion | None, min_speed: float
) -> None:
    in_view = [track for track in tracks if track.in_view]
    agents = [track for track in in_view if track.is_agent]
    for track, activity in tracks.items():
        step = _Step(track, activity, frame, motion.seconds if motion else 0, in_view)
        if motion and motion.camera_has_moved and track.shot_id is frame.shot_id:
            past = track.history
            first, earlier = (b and motion.if_still(b) for b in (past.first_box, past.earlier_box))
            track.history = replace(past, first_box=first, earlier_box=earlier)
        step.note_presence()
        if track.shot_id is frame.shot_id and not track.is_agent:
            step.note_contact(agents)
        if track.in_view and motion:
            step.note_motion(min_speed)


@dataclass
class _Step:
    track: Track
    activity: Activity
    frame: Frame
    seconds: float
    others: Sequence[Track]

    def note_presence(self) -> None:
        track, activity, now_s = self.track, self.activity, self.frame.time_s
        if track.in_view:
            if activity.is_new and not track.history.events:
                self._log(EventKind.ENTERED, track.history.seen_s)
                self._log_holder(EventKind.CAME_OUT_OF, track.box, track.history.seen_s)
            if activity.is_away:
                self._log(EventKind.RETURNED, now_s)
            activity.is_away = False
        elif not activity.is_away and now_s - track.seen_s >= _ABSENCE_S:
            is_covered = track.extent.padded(2, 2).share_inside(track.view) == 1
            if not (is_covered and self._log_holder(EventKind.WENT_INTO, track.box, track.seen_s)):
                activity.is_away = True
                self._log(EventKind.LEFT, track.seen_s)
            track.history = replace(track.history, moving=False)

    def note_contact(self, agents: Sequence[Track]) -> None:
        track, activity, now_s = self.track, self.activity, self.frame.time_s
        reach = _REACH * track.extent.area**0.5
        near = [a for a in agents if a.box.intersect(track.extent.padded(reach, reach)).area]
        agent = min(near, key=lambda a: a.box.area, default=None)
        is_calm = track.in_view and track.pixels is Pixels.UNCHANGED and not track.history.moving
        if agent and not is_calm:
            activity.contact = agent.id, now_s
        is_clear = all(track.box.share_inside(a.box) < 0.5 for a in near)
        if not is_calm:
            activity.alone_s = 0
        elif is_clear or any(a.history.moving for a in near):
            activity.alone_s += self.seconds
        history = track.history
        is_alone = activity.alone_s >= _ALONE_S or (not near and activity.alone_s > 0)
        if is_alone and (history.is_held or (activity.is_new and activity.contact)):
            self._put_down()
        activity.covered_s = activity.covered_s + self.seconds if agent and not is_calm else 0
        is_touched = track.history.is_held or (history.is_free and activity.covered_s > 0)
        track.history = replace(
            track.history,
            is_free=history.is_free or activity.alone_s >= _ALONE_S,
            touched_by=self._agent if is_touched else None,
        )
        if history.is_free and _DWELL_S <= activity.covered_s < _DWELL_S + self.seconds:
            self._log(EventKind.TOUCHED, now_s - activity.covered_s, self._agent)

    def note_motion(self, min_speed: float) -> None:
        track, activity, now_s = self.track, self.activity, self.frame.time_s
        if (movement := track.movement) is None:
            return
        history = track.history
        moving = movement.speed >= min_speed * (KEEPS_MOVING if history.moving else 1)
        began_still = not moving if history.began_still is None else history.began_still
        track.history = replace(history, movement=movement, moving=moving, began_still=began_still)
        if moving:
            activity.run_s = now_s - self.seconds if activity.run_s is None else activity.run_s
            x, y, z = (t + v * self.seconds for t, v in zip(activity.travel, movement, strict=True))
            activity.travel, activity.still_s = (x, y, z), None
        elif activity.still_s is None or track.pixels is not Pixels.UNCHANGED:
            activity.still_s = now_s - self.seconds
        x, y, z = activity.travel
        has_gone = math.hypot(x, y, z / 2) >= _MIN_TRAVEL or (
            not track.misses and _shift(track.rest.box, track.extent) >= _MIN_SHIFT
        )
        if has_gone and not activity.is_under_way:
            self._start()
        elif activity.still_s is not None and now_s - activity.still_s >= _PAUSE_S:
            if activity.is_under_way:
                self._log(EventKind.STOPPED, activity.still_s)
            if activity.is_under_way or not track.history.touched_by:
                track.settle(self.frame)
            activity.is_under_way, activity.run_s, activity.travel = False, None, (0, 0, 0)

    @property
    def _agent(self) -> int | None:
        contact = self.activity.contact
        return (
            contact[0] if contact and self.frame.time_s - contact[1] <= _CONTACT_LASTS_S else None
        )

    def _start(self) -> None:
        track, activity = self.track, self.activity
        began_s = self.frame.time_s if activity.run_s is None else activity.run_s
        activity.is_under_way = True
        if track.history.is_held:
            return
        self._log(EventKind.MOVED, began_s)
        track.history = replace(track.history, earlier_box=track.rest.box)
        if activity.contact and track.history.is_free and not track.is_agent:
            self._log(EventKind.TOUCHED, began_s, activity.contact[0])
            self._log(EventKind.PICKED_UP, began_s, activity.contact[0])
            self._log_holder(EventKind.CAME_OUT_OF, track.rest.box, began_s)
            track.history = replace(track.history, is_held=True)

    def _put_down(self) -> None:
        track, activity = self.track, self.activity
        agent, time_s = activity.contact or (None, self.frame.time_s)
        self._log(EventKind.TOUCHED, time_s, agent)
        self._log(EventKind.PUT_DOWN, time_s, agent)
        self._log_holder(EventKind.WENT_INTO, track.box, time_s)
        track.history, activity.is_new = replace(track.history, is_held=False), False

    def _log_holder(self, kind: EventKind, box: Box, time_s: float) -> bool:
        """With the smallest other thing that covers most of the box, if there is one."""
        history = self.track.history
        holders = [
            other
            for other in self.others
            if other.history.is_free
            and other.score > 0.4
            and 1.5 * box.area < other.box.area < other.view.area / 4
            and box.share_inside(other.box) > 0.5
        ]
        holder = min(holders, key=lambda other: other.box.area, default=None)
        if holder and (kind, holder.id) not in [(e.kind, e.other) for e in history.events[-1:]]:
            self._log(kind, time_s, holder.id)
        return bool(holder)

    def _log(self, kind: EventKind, time_s: float, other: int | None = None) -> None:
        self.track.history = self.track.history.with_event(kind, time_s, other)


def _shift(before: Box, after: Box) -> float:
    """In own sizes. Something in front of an object moves one edge of its box, and not both."""

    def along(low: float, high: float) -> float:
        return min(abs(low), abs(high)) if low * high > 0 else 0

    x0, y0, x1, y1 = (b - a for a, b in zip(before, after, strict=True))
    return math.hypot(along(x0, x1), along(y0, y1)) / math.sqrt(before.area)
