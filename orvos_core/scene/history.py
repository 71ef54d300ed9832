"""When an object came, moved and stopped."""

import math
from dataclasses import dataclass

from orvos_core.scene.motion import Movement

KEEPS_MOVING = 0.6
"""Of the speed at which it starts."""
_MIN_TRAVEL = 0.04
"""Own sizes before a motion is an event, and not noise."""
_MAX_STEP_S = 0.25
_PAUSE_S = 0.4


@dataclass
class MotionHistory:
    seen_s: float
    entered_s: float | None = None
    """None if it was there when the stream first looked."""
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
        self.moving = movement.speed >= min_speed * (KEEPS_MOVING if self.moving else 1)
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

    def _note_motion(self, began_s: float, time_s: float) -> None:
        if self.first_moved_s is None:
            self.first_moved_s = began_s
        if self.moved_s is None or began_s - self.moved_s > _PAUSE_S:
            self.started_s = began_s
        self.moved_s = time_s
