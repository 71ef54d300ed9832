"""Small copies of a stream's earlier frames: the context window, and keyframes from before it."""

from collections import deque
from typing import NamedTuple

from orvos_core.types.geometry import Image
from orvos_core.types.reservoir import Reservoir

_CAPACITY = 64
_CONTEXT_SPACING_S = 0.2
_KEYFRAME_SPACING_S = 1.0


class Still(NamedTuple):
    time_s: float
    rgb: Image


class FrameHistory:
    """A frame joins the reservoir as it leaves the context window, so none is shown twice."""

    def __init__(self, context_frames: int, keyframes: int) -> None:
        self._context_frames = context_frames
        self._keyframes = keyframes
        self._context: deque[Still] = deque()
        self._reservoir: Reservoir[Still] = Reservoir(max(keyframes, 2), _CAPACITY)
        self._next_keyframe_s = 0.0

    def add(self, still: Still) -> None:
        if not self._context or still.time_s - self._context[-1].time_s >= _CONTEXT_SPACING_S:
            self._context.append(still)
        if len(self._context) > self._context_frames:
            self._retire()

    def cut(self) -> None:
        while self._context:
            self._retire()

    def read(self) -> list[Still]:
        """Oldest first."""
        distinct = {still.time_s: still for still in self._reservoir.read()}
        return [*list(distinct.values())[: self._keyframes], *self._context]

    def _retire(self) -> None:
        still = self._context.popleft()
        if still.time_s >= self._next_keyframe_s:
            self._reservoir.append(still)
            self._next_keyframe_s = still.time_s + _KEYFRAME_SPACING_S


def thinned(stills: list[Still], most: int | None) -> list[Still]:
    """Evenly, from the newest back to the oldest."""
    if most is None or len(stills) <= most:
        return stills
    last = len(stills) - 1
    return [stills[last - round(n * last / max(most - 1, 1))] for n in reversed(range(most))]
