"""Fits a box to the side of an object that a depth camera sees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orvos_core.types.geometry import Floats, Vector

_FITTED, _MEASURED = 192, 2000
"""Points that choose its axes, and its size."""
_COARSE, _FINE = np.radians(np.arange(0, 90, 6)), np.radians(np.arange(-3, 4))
_UPRIGHT_ODDS = 1.3
"""Most things stand upright, so another axis must fit this much better."""
_ROUNDING_M = 5e-4
_TRIPLES = np.random.default_rng(0).integers(_FITTED, size=(3, 24))
_ON_PLANE_SHARE = 0.02
_STRAY_SHARE = 0.005


@dataclass(frozen=True, eq=False)
class OrientedBox:
    """Around what is visible, so it lacks the object's far side."""

    centre: Vector
    size: Vector
    """Along its own x, y and z, the longest first."""
    rotation: NDArray[np.float64]
    """Its axes are the columns."""

    @cached_property
    def quaternion(self) -> tuple[float, ...]:
        """x, y, z, w."""
        from scipy.spatial.transform import Rotation  # Slow to import.

        return tuple(Rotation.from_matrix(self.rotation).as_quat().tolist())


def fit_box(points: Floats) -> OrientedBox:
    """The one whose faces the points lie nearest to (after Zhang et al. 2017, L-shape fitting).

    Two faces of a box fit a diagonal one of the same volume, and skew their principal axes.
    """
    spread = _spread(points, _MEASURED).astype(np.float64)
    middle = spread.mean(axis=0)
    few = _spread(spread, _FITTED) - middle
    principal = np.linalg.eigh(few.T @ few)[1]
    fits = [_turned(few, up) for up in (np.eye(3)[2], _face_normal(few), principal[:, 2])]
    errors = [
        (error + _ROUNDING_M) * (_UPRIGHT_ODDS if n else 1) for n, (error, _) in enumerate(fits)
    ]
    axes = fits[int(np.argmin(errors))][1]
    along = np.sort(axes @ (spread - middle).T, axis=1)
    strays = int(_STRAY_SHARE * len(spread))
    low, high = along[:, strays], along[:, -1 - strays]
    centre, order = middle + (low + high) / 2 @ axes, np.argsort(low - high)
    x, y = (axis * np.sign(axis[np.abs(axis).argmax()]) for axis in axes[order[:2]])
    rotation = np.column_stack([x, y, _cross(x, y)])
    return OrientedBox(tuple(centre.tolist()), tuple((high - low)[order].tolist()), rotation)


def _spread(points: NDArray[Any], count: int) -> NDArray[Any]:
    """So many of them. Steps of the golden ratio never fall in with the image's rows."""
    return points.take((np.arange(count) * 0.6180339887 % 1 * len(points)).astype(int), axis=0)


def _face_normal(points: NDArray[Any]) -> Any:
    """Of the plane that holds the most points, by RANSAC."""
    a, b, c = points[_TRIPLES]
    normals = _cross((b - a).T, (c - a).T).T
    lengths = np.linalg.norm(normals, axis=1)
    gaps = np.abs(normals @ points.T - (normals * a).sum(axis=1, keepdims=True))
    is_on = gaps < lengths[:, None] * _ON_PLANE_SHARE * np.ptp(points)
    face = points[is_on[is_on.sum(axis=1).argmax()]] if is_on.any() else points
    face = face - face.mean(axis=0)
    return np.linalg.eigh(face.T @ face)[1][:, 0]


def _turned(points: NDArray[Any], up: Any) -> tuple[float, NDArray[Any]]:
    """The best turn about `up`: the mean distance to the nearest face, and the axes as rows."""
    first = _cross(up, np.eye(3)[np.abs(up).argmin()])
    first /= np.linalg.norm(first)
    second, best = _cross(up, first), 0.0
    for steps in (_COARSE, _FINE):
        cos, sin = np.cos(best + steps)[:, None], np.sin(best + steps)[:, None]
        axes = np.stack([cos * first + sin * second, cos * second - sin * first, 0 * cos + up], 1)
        along = axes @ points.T
        low, high = along.min(axis=2, keepdims=True), along.max(axis=2, keepdims=True)
        errors = np.minimum(along - low, high - along).min(axis=1).mean(axis=1)
        # A flat thing lies on a face at any turn, and then the tightest is best.
        turn = (errors + 0.05 * (high - low)[:, :2, 0].sum(axis=1)).argmin()
        best += steps[turn]
    return float(errors[turn]), axes[turn]


def _cross(a: Any, b: Any) -> Any:
    """NumPy's own takes ten times as long on one vector."""
    return a[[1, 2, 0]] * b[[2, 0, 1]] - a[[2, 0, 1]] * b[[1, 2, 0]]
