"""A depth image that is aligned with a frame."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from orvos_core.geometry import Floats


class Intrinsics(NamedTuple):
    """Of a pinhole camera, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def is_usable(self) -> bool:
        return all(map(math.isfinite, self)) and self.fx > 0 and self.fy > 0


@dataclass(frozen=True, eq=False)
class Depth:
    metres: Floats
    """Along the optical axis, for each of the frame's pixels. A hole is 0, NaN or infinite."""
    intrinsics: Intrinsics


DepthSource = Callable[[], Depth | None]
"""Asked only for the frames that a model sees, and perhaps from a worker's thread."""
