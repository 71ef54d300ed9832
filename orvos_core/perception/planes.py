"""The plane that most of a mask lies on, in a depth image."""

import numpy as np

from orvos_core.types.geometry import Floats, Mask, pixel_grid
from orvos_core.video.depth import Depth

_SAMPLES = 1000
_TRIES = 60
_TOLERANCE_M = 0.008
_TOLERANCE_AT_1_M = 0.008
"""A stereo camera's error grows with the square of the distance."""
_MIN_MEASURED_SHARE = 0.3
_MIN_INLIER_SHARE = 0.5


def plane_offsets(mask: Mask, depth: Depth) -> Floats | None:
    """Each pixel's height over the mask's plane, by RANSAC. None if the mask is not flat.

    The unit is the sensor's tolerance, so the plane is from -1 to 1. Holes are NaN.
    """
    z = np.where(np.isfinite(depth.metres) & (depth.metres > 0), depth.metres, np.nan)
    points = depth.points(pixel_grid(z).reshape(-1, 2), z.ravel()).reshape(*z.shape, 3)
    own = points[mask & np.isfinite(z)]
    if len(own) < max(_MIN_MEASURED_SHARE * np.count_nonzero(mask), 3):
        return None
    random = np.random.default_rng(0)
    own = own[random.integers(len(own), size=_SAMPLES)]
    tries = (_offsets(own, random.choice(own, 3)) for _ in range(_TRIES))
    inliers = max((np.abs(offsets) <= 1 for offsets in tries), key=np.count_nonzero)
    return _offsets(points, own[inliers]) if inliers.mean() >= _MIN_INLIER_SHARE else None


def _offsets(points: Floats, on_plane: Floats) -> Floats:
    """Positive on the camera's side."""
    centre = on_plane.mean(axis=0)
    normal = np.linalg.svd(on_plane - centre, full_matrices=False)[2][-1]
    heights = (points - centre) @ (normal if normal @ centre < 0 else -normal)
    tolerance = _TOLERANCE_M + _TOLERANCE_AT_1_M * points[..., 2] ** 2
    return np.asarray(heights / tolerance, np.float32)
