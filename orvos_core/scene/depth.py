"""Where a mask's object is in space, from a depth image that is aligned with the frame."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from orvos_core.geometry import Box, Mask, Surface
from orvos_core.video.depth import Depth

_MAX_POINTS = 20_000
_MIN_MEASURED_SHARE = 0.15
_MIN_POINTS = 4
_RIM_SHARE = 0.3
"""Of the distance from the mask's edge to its middle."""
_LAYER_SHARE = 0.02
"""Of the distance. Surfaces with an empty layer this thick between them are apart."""
_EMPTY_LAYER_SHARE = 0.005
"""Of the fullest layer's points."""
_MARGIN_M = 0.01
_STRAY_PERCENT = 1


def surface_of(mask: Mask, depth: Depth) -> Surface | None:
    """None if too little of the mask has a depth, as on glass."""
    stride = math.ceil(math.sqrt(np.count_nonzero(mask) / _MAX_POINTS)) or 1
    box = Box.around(mask)
    inside = mask[box.slices][::stride, ::stride]
    rows, columns = np.nonzero(inside)
    u, v = int(box.x0) + columns * stride, int(box.y0) + rows * stride
    z = depth.metres[v, u].astype(np.float64)
    measured = np.isfinite(z) & (z > 0)
    if measured.sum() < _MIN_POINTS:
        return None

    # A mask's rim may lie on the background, so its middle says which depths are the object's.
    inset = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L2, 3)
    middle = inset[rows + 1, columns + 1] >= _RIM_SHARE * inset.max()
    if (middle & measured).sum() < max(_MIN_MEASURED_SHARE * middle.sum(), 1):
        return None
    fx, fy, cx, cy = depth.intrinsics
    own = measured.copy()
    own[measured] = _largest_surface(z[measured], middle[measured])
    # A floor joins the object with no break. A round object curves away by its radius at most.
    near, far = np.percentile(z[own & middle], [_STRAY_PERCENT, 100 - _STRAY_PERCENT])
    margin = _MARGIN_M + inset.max() * stride * far / fx
    own &= (z >= near - margin) & (z <= far + margin)

    # Holes count as lying at the mean depth, so that they do not pull the centre aside.
    z = np.where(own, z, z[own].mean())
    points = np.column_stack([(u - cx) / fx * z, (v - cy) / fy * z, z])
    whole = points[own | ~measured]
    low, high = np.percentile(whole, [_STRAY_PERCENT / 2, 100 - _STRAY_PERCENT / 2], axis=0)
    x, y, ahead = whole.mean(axis=0).tolist()
    width, height, thickness = (high - low).tolist()
    return Surface(points[own].astype(np.float32), (x, y, ahead), (width, height, thickness))


def _largest_surface(z: NDArray[np.float64], middle: Mask) -> Mask:
    """The unbroken run of depths that holds most of the mask's middle."""
    layers = np.floor(np.log(z) / _LAYER_SHARE).astype(int)
    layers -= layers.min()
    counts = np.bincount(layers)
    filled = counts >= _EMPTY_LAYER_SHARE * counts.max()
    surfaces = np.where(filled, np.cumsum(~filled), -1 - np.arange(len(counts)))[layers]
    names, votes = np.unique(surfaces[middle], return_counts=True)
    return np.asarray(surfaces == names[votes.argmax()])
