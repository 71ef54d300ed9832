"""Array types, boxes and overlaps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]
Vector = tuple[float, float, float]
_NESTED_SHARE = 0.8


class Box(NamedTuple):
    """Pixel edges: `x1` and `y1` lie just past the last column and row."""

    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def around(cls, mask: Mask) -> "Box":
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(x, y, x + width, y + height)

    @property
    def width(self) -> float:
        return max(self.x1 - self.x0, 0.0)

    @property
    def height(self) -> float:
        return max(self.y1 - self.y0, 0.0)

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    @property
    def middle(self) -> "Box":
        """The part of it that is mostly its object."""
        return self.padded(-self.width / 5, -self.height / 5)

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns of a box that lies inside the image; never empty."""
        x, y = int(self.x0), int(self.y0)
        return slice(y, max(round(self.y1), y + 1)), slice(x, max(round(self.x1), x + 1))

    def intersect(self, other: "Box") -> "Box":
        return Box(
            max(self.x0, other.x0),
            max(self.y0, other.y0),
            min(self.x1, other.x1),
            min(self.y1, other.y1),
        )

    def iou(self, other: "Box") -> float:
        shared = self.intersect(other).area
        return shared / (self.area + other.area - shared) if shared else 0.0

    def share_inside(self, other: "Box") -> float:
        return self.intersect(other).area / self.area if self.area else 0.0

    def nests(self, other: "Box") -> bool:
        """Whether either lies mostly inside the other."""
        return max(self.share_inside(other), other.share_inside(self)) >= _NESTED_SHARE

    def is_cut_by(self, view: "Box") -> bool:
        """Whether it reaches the view's edge, so that more of its object may lie beyond."""
        return self.padded(2, 2).share_inside(view) < 1

    def scaled(self, x: float, y: float) -> "Box":
        return Box(self.x0 * x, self.y0 * y, self.x1 * x, self.y1 * y)

    def moved(self, x: float, y: float) -> "Box":
        return Box(self.x0 + x, self.y0 + y, self.x1 + x, self.y1 + y)

    def padded(self, x: float, y: float) -> "Box":
        return Box(self.x0 - x, self.y0 - y, self.x1 + x, self.y1 + y)


def bounds(image: NDArray[np.generic]) -> Box:
    """The box that covers a whole image."""
    return Box(0, 0, image.shape[1], image.shape[0])


def pixel_grid(image: NDArray[np.generic]) -> Floats:
    """Each pixel's own x and y."""
    grid = np.empty((*image.shape[:2], 2), np.float32)
    grid[..., 0] = np.arange(image.shape[1], dtype=np.float32)
    grid[..., 1] = np.arange(image.shape[0], dtype=np.float32)[:, None]
    return grid


def median(values: Floats) -> Any:
    """Along the first axis. For a few hundred values, NumPy's own takes ten times as long."""
    ordered = np.sort(values, axis=0)
    return (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def box_array(boxes: Sequence[Box]) -> Floats:
    return np.array(boxes, np.float32).reshape(-1, 4)


def areas(boxes: Floats) -> Floats:
    return np.asarray((boxes[:, 2:] - boxes[:, :2]).clip(0).prod(axis=1))


def shared_areas(a: Floats, b: Floats) -> Floats:
    """Of each row of an Mx4 array with each of an Nx4 one."""
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = a.T[..., None], b.T
    shared = np.maximum(np.minimum(ax1, bx1) - np.maximum(ax0, bx0), 0)
    return np.asarray(shared * np.maximum(np.minimum(ay1, by1) - np.maximum(ay0, by0), 0))


def pairwise_ious(a: Floats, b: Floats) -> Floats:
    """The intersection over union of each row of an Mx4 array with each of an Nx4 one."""
    shared = shared_areas(a, b)
    return np.asarray(shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-6), np.float32)


def box_ious(box: Box, boxes: Floats) -> Floats:
    return np.asarray(pairwise_ious(box_array([box]), boxes)[0])


def mask_iou(a: Mask, b: Mask) -> float:
    """Intersection over union; 1 when both masks are empty."""
    union = np.count_nonzero(a | b)
    return float(np.count_nonzero(a & b) / union) if union else 1.0
