"""Gives each frame's masks a place and a velocity, without waiting for depth that is late."""

from collections import deque
from dataclasses import replace

import numpy as np

from orvos_core.perception.positions import placed
from orvos_core.types.geometry import Vector
from orvos_core.types.result import Instance, Result
from orvos_core.video.frames import Frame

_MAX_WAITING = 32
_WINDOW_S, _MIN_SPAN_S, _MAX_GAP_S = 0.5, 0.2, 1.5
"""A velocity is the slope of the positions in the window, or of a slow camera's last two."""


class Locator:
    """For one epoch of a stream."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Result, Frame]] = deque(maxlen=_MAX_WAITING)
        self._paths: dict[int, deque[tuple[float, Vector]]] = {}
        self._latest: dict[int, Instance] = {}
        self._has_pose = False

    def locate(self, result: Result, frame: Frame) -> Result:
        """Until this frame's depth and pose have come, its instances keep their last places."""
        if not result.present:
            self._waiting.clear()
            self._latest = {}
            return result
        if self._waiting and self._waiting[-1][0].locked != result.locked:
            self._waiting.clear()
        self._waiting.append((result, frame))
        measured = []
        while self._waiting and self._waiting[0][1].spatial.has_come():
            measured.append(self._measure(*self._waiting.popleft()))
        instances = tuple(map(self._as_last_placed, result.instances))
        return replace(
            result,
            instances=instances if self._waiting else measured[-1].instances,
            located=tuple(r for r in measured if any(one.surface for one in r.instances)),
        )

    def _as_last_placed(self, instance: Instance) -> Instance:
        last = self._latest.get(instance.id)
        return instance.at(last.surface, last.velocity) if last else instance

    def _measure(self, result: Result, frame: Frame) -> Result:
        if self._has_pose != bool(frame.spatial.pose):
            self._has_pose, self._paths = not self._has_pose, {}
        now_s = frame.time_s
        self._paths = {i: p for i, p in self._paths.items() if now_s - p[-1][0] <= _MAX_GAP_S}
        instances = tuple(
            one.at(
                one.surface, self._velocity(one.id, now_s, one.position) if one.position else None
            )
            for one in placed(result.instances, frame)
        )
        self._latest = {one.id: one for one in instances}
        return replace(result, instances=instances, basis=None)

    def _velocity(self, id_: int, now_s: float, position: Vector) -> Vector | None:
        path = self._paths.setdefault(id_, deque())
        if not path or path[-1][0] < now_s:
            path.append((now_s, position))
        while len(path) > 2 and now_s - path[1][0] >= _WINDOW_S:
            path.popleft()
        if now_s - path[0][0] < _MIN_SPAN_S:
            return None
        times, places = map(np.array, zip(*path, strict=True))
        times -= times.mean()
        x, y, z = (times @ (places - position) / (times @ times)).tolist()
        return x, y, z
