"""Where a mask's object is in space, from a depth image that is aligned with the frame."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from orvos_core.types.geometry import Box, Mask, Vector, bounds
from orvos_core.types.result import Instance
from orvos_core.types.surface import Surface, transformed
from orvos_core.video.depth import Depth
from orvos_core.video.frames import Frame

_MAX_POINTS, _FEWEST_SAMPLES = 20_000, 400
"""For all of a frame's instances, and for each."""
_MIN_MEASURED_SHARE = 0.15
_MIN_POINTS = 4
_RIM_SHARE = 0.3
"""Of the distance from the mask's edge to its middle."""
_LAYER_SHARE = 0.02
"""Of the distance. Surfaces with an empty layer this thick between them are apart."""
_EMPTY_LAYER_SHARE = 0.005
"""Of the fullest layer's points."""
_MARGIN_M = 0.01
_STRAY_SHARE = 0.01
_SORTED = 2000


def placed(instances: Sequence[Instance], frame: Frame) -> tuple[Instance, ...]:
    """With the surfaces that this frame shows, in the frame of its pose."""
    depth, source = frame.depth(), frame.spatial.pose
    pose = source() if depth and source else None
    if not depth or (source and pose is None):
        return tuple(one.at(None) for one in instances)

    def surface(one: Instance) -> Surface | None:
        most = max(_MAX_POINTS // len(instances), _FEWEST_SAMPLES)
        if found := surface_of(one.mask, depth, most, one.box):
            found = replace(found, stamp_s=frame.stamp_s)
        return found.transformed(pose) if found and pose is not None else found

    return tuple(one.at(surface(one)) for one in instances)


def position_in(box: Box, frame: Frame) -> Vector | None:
    """Of the surface that fills most of a box's middle, in the frame of the camera's pose."""
    if not (depth := frame.depth()) or not (seen := box.intersect(bounds(depth.metres))).area:
        return None
    rows, columns = seen.middle.slices
    stride = math.ceil(math.sqrt(seen.middle.area / _FEWEST_SAMPLES))
    v, u = np.mgrid[rows.start : rows.stop : stride, columns.start : columns.stop : stride]
    z = depth.metres[v, u].astype(np.float64).ravel()
    z = z[np.isfinite(z) & (z > 0)]
    if len(z) < max(_MIN_MEASURED_SHARE * u.size, _MIN_POINTS):
        return None
    ahead = z[_largest_surface(z, np.ones(len(z), bool))].mean(keepdims=True)
    x, y, ahead = depth.points(np.array([seen.centre]) - 0.5, ahead)[0].tolist()
    if not frame.spatial.pose:
        return x, y, ahead
    return None if (pose := frame.spatial.pose()) is None else transformed((x, y, ahead), pose)


def surface_of(
    mask: Mask, depth: Depth, most: int = _MAX_POINTS, box: Box | None = None
) -> Surface | None:
    """In the optical frame. None if too little of the mask has a depth, as on glass."""
    box = box or Box.around(mask)
    stride = math.ceil(math.sqrt(np.count_nonzero(mask[box.slices]) / most)) or 1
    inside = np.ascontiguousarray(mask[box.slices][::stride, ::stride])
    z = depth.metres[box.slices][::stride, ::stride][inside].astype(np.float64)
    measured = np.isfinite(z) & (z > 0)
    if measured.sum() < _MIN_POINTS:
        return None

    # A mask's rim may lie on the background, so its middle says which depths are the object's.
    inset = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L2, 3)
    middle = inset[1:-1, 1:-1][inside] >= _RIM_SHARE * inset.max()
    if (middle & measured).sum() < max(_MIN_MEASURED_SHARE * middle.sum(), 1):
        return None
    own = measured.copy()
    own[measured] = _largest_surface(z[measured], middle[measured])
    # A floor joins the object with no break. A round object curves away by its radius at most.
    near, far = _span(z[own & middle], _STRAY_SHARE)
    margin = _MARGIN_M + inset.max() * stride * far / depth.intrinsics.fx
    own &= (z >= near - margin) & (z <= far + margin)

    # Holes count as lying at the mean depth, so that they do not pull the centre aside.
    z = np.where(own, z, z[own].mean())
    pixels = np.reshape(cv2.findNonZero(inside.view(np.uint8)), (-1, 2)).T * stride
    points = depth.points((pixels + np.array(box[:2])[:, None]).T, z).T.astype(np.float32)
    whole = points.compress(own | ~measured, axis=1)
    low, high = _span(whole, _STRAY_SHARE / 2)
    x, y, ahead = whole.mean(axis=1, dtype=np.float64).tolist()
    width, height, thickness = (high - low).tolist()
    return Surface(points.compress(own, axis=1).T, (x, y, ahead), (width, height, thickness))


def _span(values: NDArray[Any], strays: float) -> tuple[Any, Any]:
    """The least and greatest of each row, without this share at either end."""
    ordered = np.sort(values[..., :: max(values.shape[-1] // _SORTED, 1) | 1])
    count = int(strays * ordered.shape[-1])
    return ordered[..., count], ordered[..., -1 - count]


def _largest_surface(z: NDArray[np.float64], middle: Mask) -> Mask:
    """The unbroken run of depths that holds most of the mask's middle."""
    layers = np.floor(np.log(z) / _LAYER_SHARE).astype(int)
    layers -= layers.min()
    counts = np.bincount(layers)
    filled = counts >= _EMPTY_LAYER_SHARE * counts.max()
    surfaces = (2 * np.cumsum(~filled) + filled)[layers]
    return np.asarray(surfaces == np.bincount(surfaces[middle]).argmax())
