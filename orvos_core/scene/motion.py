"""How things moved between two thumbnails, with the camera's own motion removed."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from orvos_core.geometry import Box, Floats, Image, bounds, pixel_grid
from orvos_core.video.frames import Frame, Thumbnail

_BASELINE_S = 0.25
_MIN_BASELINE_S = 0.05
_MIN_BACKGROUND_CORNERS = 12
_NOISE_PX = 0.4
_GROWTH_GRID = 6
_NEW_GREY_CHANGE = 10


class Movement(NamedTuple):
    """In the object's own sizes a second. `growth` is positive as it comes nearer."""

    right: float
    down: float
    growth: float

    @property
    def speed(self) -> float:
        return math.hypot(self.right, self.down, self.growth / 2)


class Flow:
    """The optical flow between an earlier thumbnail and a frame."""

    def __init__(self, frame: Frame, earlier: Thumbnail, objects: Sequence[Box]) -> None:
        """`objects` are kept out of the estimate of the camera's motion."""
        self._grey, self._earlier = frame.thumbnail.grey, earlier.grey
        self._seconds = frame.time_s - earlier.time_s
        self._scale = self._grey.shape[1] / frame.shape[1], self._grey.shape[0] / frame.shape[0]
        self._objects = objects

    def later_place(self, box: Box) -> Box:
        """Where a box on the earlier thumbnail has gone. It may reach past the frame."""
        seen = box.scaled(*self._scale).intersect(bounds(self._grey))
        if not seen.area:
            return box
        shift = np.median(_core(self._forward, seen).reshape(-1, 2), axis=0) / self._scale
        return box.moved(*shift.tolist())

    def movement(self, box: Box) -> Movement:
        small = box.scaled(*self._scale)
        own, size = _core(self._own, small), small.area**0.5
        shift = -np.median(own.reshape(-1, 2), axis=0)
        length = float(np.hypot(*shift))
        right, down = shift * max(1 - _NOISE_PX / max(length, 1e-6), 0) / size / self._seconds
        growth = _growth(own)
        growth = math.copysign(max(abs(growth) - 2 * _NOISE_PX / size, 0), growth)
        return Movement(float(right), float(down), growth / self._seconds)

    def is_new(self, box: Box) -> bool:
        """Whether the earlier thumbnail did not show all of what is now in the box."""
        window = box.scaled(*self._scale).slices
        places = self._origins[window]
        if places.min() < -1 or (places.max(axis=(0, 1)) > self._grey.shape[::-1]).any():
            return True
        before = cv2.remap(
            self._earlier,
            places,
            cast(Any, None),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return bool(cv2.absdiff(before, self._grey[window]).mean() > _NEW_GREY_CHANGE)

    @cached_property
    def _forward(self) -> Floats:
        return _dense(self._earlier, self._grey)

    @cached_property
    def _back(self) -> Floats:
        return _dense(self._grey, self._earlier)

    @cached_property
    def _origins(self) -> Floats:
        """Where each pixel was, had only the camera moved."""
        return pixel_grid(self._grey) + self._camera

    @cached_property
    def _own(self) -> Floats:
        return self._back - self._camera

    @cached_property
    def _camera(self) -> Floats:
        """The backward flow of the background. Zero where too little of it has texture to tell."""
        background = np.full_like(self._grey, 255)
        for box in self._objects:
            background[box.scaled(*self._scale).slices] = 0
        for region in (background, None):  # Objects that fill the view stand in for it.
            corners = cv2.goodFeaturesToTrack(self._grey, 300, 0.01, 8, mask=region)
            if corners is not None and len(corners) >= _MIN_BACKGROUND_CORNERS:
                x, y = corners[:, 0].astype(int).T
                fit, _ = cv2.estimateAffine2D(
                    corners, corners + self._back[y, x, None], method=cv2.LMEDS
                )
                if fit is not None:
                    grid = pixel_grid(self._grey)
                    return cast(Floats, cv2.transform(grid, fit) - grid)
        return np.zeros_like(self._back)


def baseline(frame: Frame) -> Thumbnail | None:
    """The thumbnail to measure motion from; None until the shot is old enough to show any."""
    usable = [g for g in frame.context if frame.time_s - g.time_s >= _MIN_BASELINE_S]
    return min(usable, key=lambda g: abs(frame.time_s - g.time_s - _BASELINE_S), default=None)


def _dense(start: Image, end: Image) -> Floats:
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return cast(Floats, dis.calc(start, end, cast(Any, None)))


def _core(flow: Floats, box: Box) -> Floats:
    # The middle of a box is mostly object, and its rim mostly background.
    core = box.padded(-box.width / 5, -box.height / 5)
    return flow[core.slices]


def _growth(back: Floats) -> float:
    """The median log change in the distance between two points of a patch."""
    rows, columns = (slice(None, None, max(n // _GROWTH_GRID, 1)) for n in back.shape[:2])
    now = pixel_grid(back)[rows, columns].reshape(-1, 2)
    before = now + back[rows, columns].reshape(-1, 2)
    i, j = np.triu_indices(len(now), 1)
    spans = [np.hypot(*(points[i] - points[j]).T) + 1e-3 for points in (now, before)]
    return float(np.median(np.log(spans[0] / spans[1]))) if len(i) else 0.0
