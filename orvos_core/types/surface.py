"""An object in space, and rigid transforms."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from orvos_core.types.geometry import Floats, Vector
from orvos_core.types.oriented_box import OrientedBox, fit_box

Pose: TypeAlias = NDArray[np.float64]
"""A rigid 4x4 transform."""


@dataclass(frozen=True, eq=False)
class Surface:
    """The visible side of an object, in metres.

    It is in the frame of the camera's pose or, without one, has x to the right, y down and z ahead.
    """

    points: Floats
    position: Vector
    """The surface's centre, which is nearer to the camera than the object's."""
    extent: Vector
    """Its width, height and depth, as the camera sees it."""
    stamp_s: float = 0.0
    """Of the frame that it was measured on."""

    @cached_property
    def oriented_box(self) -> OrientedBox:
        return fit_box(self.points)

    def transformed(self, pose: Pose) -> "Surface":
        points = (self.points @ pose[:3, :3].T + pose[:3, 3]).astype(np.float32)
        return replace(self, points=points, position=transformed(self.position, pose))


def transformed(point: Vector, pose: Pose) -> Vector:
    x, y, z = (pose[:3, :3] @ point + pose[:3, 3]).tolist()
    return x, y, z


def rotated(vector: Vector, pose: Pose) -> Vector:
    x, y, z = (pose[:3, :3] @ vector).tolist()
    return x, y, z
