"""When a track came, moved and stopped. The reservoir's sampling would drop such events."""

import math
from dataclasses import dataclass

from orvos_core.config.select import SelectConfig
from orvos_core.reasoners.select.language.query import Motion
from orvos_core.reasoners.select.motion import Movement

_KEEPS_MOVING = 0.6
"""Of the speed at which it starts."""
_MIN_TRAVEL = 0.04
"""Own sizes before a motion is an event, and not noise."""
_MAX_STEP_S = 0.25
_PAUSE_S = 0.4
_HEADING_SHARE = 0.5


@dataclass
class History:
    seen_s: float
    entered_s: float | None = None
    """None if it was there when the stream first looked."""
    lost_s: float = math.inf
    movement: Movement | None = None
    moving: bool = False
    began_still: bool | None = None
    first_moved_s: float | None = None
    started_s: float | None = None
    """When its latest motion began."""
    moved_s: float | None = None
    """When it was last in motion."""
    _run: tuple[float, float] | None = None
    """When the present motion began, and how far it has come."""
    _measured_s: float = -math.inf

    def record(self, time_s: float, movement: Movement, min_speed: float) -> None:
        self.moving = movement.speed >= min_speed * (_KEEPS_MOVING if self.moving else 1)
        if self.began_still is None:
            self.began_still = not self.moving
        if self.moving:
            began_s, travel = self._run or (time_s, 0)
            travel += movement.speed * min(time_s - self._measured_s, _MAX_STEP_S)
            self._run = began_s, travel
            if travel >= _MIN_TRAVEL:
                self._note_motion(began_s, time_s)
        else:
            self._run = None
        self.movement, self._measured_s = movement, time_s

    def continue_from(self, earlier: "History") -> None:
        """Take on the events of a lost track that turns out to be this one."""
        if self.seen_s <= earlier.lost_s or self.entered_s is None:  # It never left the view.
            self.entered_s = earlier.entered_s
        self.seen_s, self.began_still = earlier.seen_s, earlier.began_still
        if earlier.first_moved_s is not None:
            self.first_moved_s = earlier.first_moved_s
        if self.moved_s is None:
            self.started_s, self.moved_s = earlier.started_s, earlier.moved_s

    def shows(self, motion: Motion, now_s: float, config: SelectConfig) -> bool:
        if motion is Motion.ENTERED:
            return self.entered_s is not None
        if motion is Motion.JUST_ENTERED:
            return self.entered_s is not None and now_s - self.entered_s <= config.recent_s
        if self.movement is None:
            return False
        right, down, growth = self.movement
        heading = max(config.min_speed * _KEEPS_MOVING, _HEADING_SHARE * math.hypot(right, down))
        has_moved = self.moved_s is not None
        return {
            Motion.MOVING: self.moving,
            Motion.STILL: not self.moving,
            Motion.LEFTWARD: self.moving and -right >= heading,
            Motion.RIGHTWARD: self.moving and right >= heading,
            Motion.UPWARD: self.moving and -down >= heading,
            Motion.DOWNWARD: self.moving and down >= heading,
            Motion.APPROACHING: growth >= config.min_speed,
            Motion.RECEDING: -growth >= config.min_speed,
            Motion.STARTED: self.moving
            and (bool(self.began_still) or self.started_s != self.first_moved_s),
            Motion.STOPPED: has_moved and not self.moving,
            Motion.HAS_MOVED: has_moved,
            Motion.NEVER_MOVED: not (has_moved or self.moving),
            Motion.STILL_AT_FIRST: bool(self.began_still),
        }[motion]

    def _note_motion(self, began_s: float, time_s: float) -> None:
        if self.first_moved_s is None:
            self.first_moved_s = began_s
        if self.moved_s is None or began_s - self.moved_s > _PAUSE_S:
            self.started_s = began_s
        self.moved_s = time_s
