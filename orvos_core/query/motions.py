"""Whether an object's history shows a `Motion`."""

import math

from orvos_core.config.select import SelectConfig
from orvos_core.query.ordering import ARRIVALS, NEED_MOTION
from orvos_core.query.program import Filter, Motion, Node, Rank, walk
from orvos_core.tracking.events.log import KEEPS_MOVING, EventKind, ObjectHistory

_HEADING_SHARE = 0.5
_HAPPENED = {
    Motion.ENTERED: ARRIVALS,
    Motion.RETURNED: (EventKind.RETURNED,),
    Motion.PICKED_UP: (EventKind.PICKED_UP,),
    Motion.PUT_DOWN: (EventKind.PUT_DOWN,),
    Motion.TOUCHED: (EventKind.TOUCHED,),
}
_SEEN_IN_ONE_FRAME = (*_HAPPENED, Motion.JUST_ENTERED, Motion.HELD)


def needs_motion(target: Node) -> bool:
    """Whether one frame is too few."""
    return any(
        (isinstance(node, Rank) and node.by in NEED_MOTION)
        or (
            isinstance(node, Filter)
            and not node.soft
            and node.motion not in (None, *_SEEN_IN_ONE_FRAME)
        )
        for node in walk(target)
    )


def shows(history: ObjectHistory, motion: Motion, now_s: float, config: SelectConfig) -> bool:
    if motion in _HAPPENED:
        return history.last(*_HAPPENED[motion]) is not None
    if motion is Motion.JUST_ENTERED:
        entered_s = history.last(*ARRIVALS)
        return entered_s is not None and now_s - entered_s <= config.recent_s
    if motion is Motion.HELD:
        return history.is_held
    if history.movement is None:
        return False
    (right, down, growth), moving = history.movement, history.moving
    heading = max(config.min_speed * KEEPS_MOVING, _HEADING_SHARE * math.hypot(right, down))
    first_s, last_s = history.first(EventKind.MOVED), history.last(EventKind.MOVED)
    has_moved, began_still = first_s is not None, bool(history.began_still)
    return {
        Motion.MOVING: moving,
        Motion.STILL: not moving,
        Motion.LEFTWARD: moving and -right >= heading,
        Motion.RIGHTWARD: moving and right >= heading,
        Motion.UPWARD: moving and -down >= heading,
        Motion.DOWNWARD: moving and down >= heading,
        Motion.APPROACHING: growth >= config.min_speed,
        Motion.RECEDING: -growth >= config.min_speed,
        Motion.STARTED: moving and (began_still or last_s != first_s),
        Motion.STOPPED: has_moved and not moving,
        Motion.HAS_MOVED: has_moved,
        Motion.NEVER_MOVED: not (has_moved or moving or history.last(EventKind.PUT_DOWN)),
        Motion.STILL_AT_FIRST: began_still,
    }[motion]
