"""A depth image that is aligned with a frame, and the lens that both were taken through."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from orvos_core.types.geometry import Floats


class Intrinsics(NamedTuple):
    """Of a pinhole camera, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def is_usable(self) -> bool:
        return all(map(math.isfinite, self)) and self.fx > 0 and self.fy > 0

    @property
    def matrix(self) -> NDArray[np.float64]:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], np.float64)


class Distortion(NamedTuple):
    """Of an image that is not rectified, in OpenCV's order."""

    coefficients: tuple[float, ...]
    is_fisheye: bool = False

    @property
    def is_usable(self) -> bool:
        counts = (4,) if self.is_fisheye else (4, 5, 8, 12, 14)
        return len(self.coefficients) in counts and all(map(math.isfinite, self.coefficients))


@dataclass(frozen=True, eq=False)
class Depth:
    metres: Floats
    """Along the optical axis, for each of the frame's pixels. A hole is 0, NaN or infinite."""
    intrinsics: Intrinsics
    distortion: Distortion | None = None

    def points(self, pixels: NDArray[Any], z: NDArray[Any]) -> NDArray[Any]:
        """Nx3 in the optical frame, for Nx2 pixels at N depths."""
        if self.distortion:
            undistort = (cv2.fisheye if self.distortion.is_fisheye else cv2).undistortPoints
            x, y = undistort(pixels[:, None].astype(np.float64), *self._lens).reshape(-1, 2).T
        else:
            fx, fy, cx, cy = self.intrinsics
            x, y = (pixels[:, 0] - cx) / fx, (pixels[:, 1] - cy) / fy
        return np.stack([x * z, y * z, z]).T

    def pixels(self, points: NDArray[Any]) -> NDArray[Any]:
        """Where points that lie ahead of the camera appear."""
        if not self.distortion:
            return np.asarray(
                points[:, :2] / points[:, 2:] * self.intrinsics[:2] + self.intrinsics[2:]
            )
        project = (cv2.fisheye if self.distortion.is_fisheye else cv2).projectPoints
        given = np.ascontiguousarray(points[:, None], np.float64)
        return np.asarray(project(given, np.zeros(3), np.zeros(3), *self._lens)[0]).reshape(-1, 2)

    @property
    def _lens(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        assert self.distortion
        return self.intrinsics.matrix, np.array(self.distortion.coefficients, np.float64)


DepthSource = Callable[[], Depth | None]
"""Asked only where depth is needed, and perhaps from a worker's thread."""
