"""Whether an object's history shows a `Motion`."""

import math

from orvos_core.config.select import SelectConfig
from orvos_core.query.program import Motion
from orvos_core.scene.history import KEEPS_MOVING, MotionHistory

_HEADING_SHARE = 0.5
SEEN_IN_ONE_FRAME = (Motion.ENTERED, Motion.JUST_ENTERED)
PHRASES = {
    Motion.MOVING: "moving",
    Motion.STILL: "still",
    Motion.LEFTWARD: "going left",
    Motion.RIGHTWARD: "going right",
    Motion.UPWARD: "going up",
    Motion.DOWNWARD: "going down",
    Motion.APPROACHING: "approaching",
    Motion.RECEDING: "moving away",
    Motion.STARTED: "one that started to move",
    Motion.STOPPED: "one that stopped",
    Motion.HAS_MOVED: "one that has moved",
    Motion.NEVER_MOVED: "one that never moved",
    Motion.STILL_AT_FIRST: "one that was still at first",
    Motion.ENTERED: "one that entered",
    Motion.JUST_ENTERED: "one that just entered",
}


def shows(history: MotionHistory, motion: Motion, now_s: float, config: SelectConfig) -> bool:
    if motion is Motion.ENTERED:
        return history.entered_s is not None
    if motion is Motion.JUST_ENTERED:
        return history.entered_s is not None and now_s - history.entered_s <= config.recent_s
    if history.movement is None:
        return False
    (right, down, growth), moving = history.movement, history.moving
    heading = max(config.min_speed * KEEPS_MOVING, _HEADING_SHARE * math.hypot(right, down))
    has_moved, began_still = history.moved_s is not None, bool(history.began_still)
    return {
        Motion.MOVING: moving,
        Motion.STILL: not moving,
        Motion.LEFTWARD: moving and -right >= heading,
        Motion.RIGHTWARD: moving and right >= heading,
        Motion.UPWARD: moving and -down >= heading,
        Motion.DOWNWARD: moving and down >= heading,
        Motion.APPROACHING: growth >= config.min_speed,
        Motion.RECEDING: -growth >= config.min_speed,
        Motion.STARTED: moving and (began_still or history.started_s != history.first_moved_s),
        Motion.STOPPED: has_moved and not moving,
        Motion.HAS_MOVED: has_moved,
        Motion.NEVER_MOVED: not (has_moved or moving),
        Motion.STILL_AT_FIRST: began_still,
    }[motion]
