"""The frames that came while the models worked, to bring a late answer or mask through."""

import math
import time
from collections import deque
from collections.abc import Iterator, Sequence

from orvos_core.tracking.carry import Carried
from orvos_core.types.result import Instance
from orvos_core.video.flow import Flow
from orvos_core.video.frames import Frame

_MAX_FLOWS = 1024
_RECENT_FRAMES = 12
_CARRY_HOPS = 4
_WAYPOINT_PERIOD_S = 0.5
_MAX_WAYPOINTS = 24
_MIN_CATCH_UP_SPEED = 3


class Backlog:
    """The camera's thread writes it, and any thread may read it."""

    def __init__(self) -> None:
        self.recent: tuple[Frame, ...] = ()
        """Oldest first."""
        self._flows: deque[tuple[int, Flow]] = deque(maxlen=_MAX_FLOWS)
        self._waypoints: deque[Frame] = deque()

    def add(self, frame: Frame) -> None:
        last = self.recent[-1] if self.recent else None
        if frame is last:  # Asked again, as after a lock.
            return
        if frame.flow:
            self._flows.append((frame.index, frame.flow))
        # On a fixed grid, so that a camera's streams hold the same pixels.
        if last and frame.time_s // _WAYPOINT_PERIOD_S > last.time_s // _WAYPOINT_PERIOD_S:
            self._waypoints.append(frame.bare())
            if len(self._waypoints) > frame.affordable(_MAX_WAYPOINTS):
                self._waypoints.popleft()
        self.recent = (*self.recent, frame)[-frame.affordable(_RECENT_FRAMES) :]

    def trim(self, tracked_index: int, reasoned_s: float) -> None:
        """Drop what is older than the frames that the tracker and the reasoner last saw."""
        while self._flows and self._flows[0][0] <= tracked_index:
            self._flows.popleft()
        while self._waypoints and self._waypoints[0].time_s <= reasoned_s:
            self._waypoints.popleft()

    def between(self, first: Frame, last: Frame, budget_s: float) -> Iterator[Frame]:
        """Waypoints, spread so that a caller who works on each takes about `budget_s` in all."""
        span_s, due_s = last.time_s - first.time_s, first.time_s + _WAYPOINT_PERIOD_S / 2
        speed = max(span_s / budget_s, _MIN_CATCH_UP_SPEED)
        for frame in self._waypoints.copy():
            if due_s <= frame.time_s < last.time_s - _WAYPOINT_PERIOD_S / 2:
                began = time.monotonic()
                yield frame
                due_s = frame.time_s + speed * (time.monotonic() - began)

    def bring(self, carried: Carried, frame: Frame) -> Instance | None:
        flows = [flow for i, flow in self._flows.copy() if carried.index < i <= frame.index]
        return carried.advance(frame, flows)

    def catch_up(self, instances: Sequence[Instance], frame: Frame) -> list[Carried]:
        """Carry masks from `frame` to the newest, which leaves the camera's thread one hop."""
        carried = [Carried(instance, frame, len(instances)) for instance in instances]
        since = [later for later in self.recent if later.index > frame.index]
        stride = math.ceil(len(since) / _CARRY_HOPS) or 1
        for later in reversed(since[::-stride]):
            for one in carried:
                self.bring(one, later)
        return carried
