"""How things moved between two frames, with the camera's own motion removed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from orvos_core.tracking.egomotion import NOISE_CELLS, egomotion
from orvos_core.types.geometry import Box, Floats, bounds, median
from orvos_core.video.flow import Flow
from orvos_core.video.frames import Frame

_CHANGED_GREY = 12
_PARALLAX_SHARE = 0.15
"""Of the ground's flow: what a thing that stands on it can seem to move by."""
_GROWTH_PAIRS = np.random.default_rng(0).integers(256, size=(2, 200))


class Movement(NamedTuple):
    """In the object's own sizes a second. `growth` is positive as it comes nearer."""

    right: float
    down: float
    growth: float

    @property
    def speed(self) -> float:
        return math.hypot(self.right, self.down, self.growth / 2)


STILL = Movement(0, 0, 0)


class FrameMotion:
    """From one frame to a later one. Boxes are given as they were on the first."""

    def __init__(self, before: Frame, after: Frame, objects: Sequence[Box]) -> None:
        """`objects` are kept out of the estimate of the camera's motion."""
        self.since = before.index
        self.seconds = after.time_s - before.time_s
        self.share_changed = share_of_change(before, after)
        grey = before.thumbnail.grey
        self.flow = Flow(grey, after.thumbnail.grey, after.shape, fine=True)
        self._view = bounds(after.rgb)
        self._cell_px = after.shape[1] / grey.shape[1]
        self._camera = egomotion(before, after, self.flow, objects)
        self._if_still: dict[Box, Box] = {}

    @property
    def camera_has_moved(self) -> bool:
        return self._camera is not None

    @property
    def top_speed(self) -> float:
        """Of all but a few of the picture's pixels, in its widths a second."""
        if not self.share_changed:
            return 0
        points = self.flow.core(self._view)
        return (
            float(np.percentile(np.hypot(*self.flow.at(points).T), 97))
            / self._view.width
            / self.seconds
        )

    def if_still(self, box: Box) -> Box:
        """Where it is now, if only the camera has moved."""
        if self._camera and box not in self._if_still:
            self._if_still[box] = self._camera.if_still(box)
        return self._if_still.get(box, box)

    def movement(self, box: Box) -> Movement:
        """Of the pixels in its middle, against the ground near it."""
        points, size = self.flow.core(box), box.area**0.5
        expected = self._camera.flow(points) if self._camera else np.zeros_like(points)
        own = self.flow.at(points) - expected
        shift, noise = median(own), NOISE_CELLS * self._cell_px
        if self._camera:
            shift = min(shift, shift - self._camera.parallax(box), key=lambda v: float(v @ v))
            noise += _PARALLAX_SHARE * float(np.hypot(*expected.mean(axis=0)))
        right, down = shift * max(1 - noise / max(float(np.hypot(*shift)), 1e-6), 0) / size
        growth = _growth(points, points + own)
        if self._camera and self._camera.explains(box, shift, growth):
            return STILL
        growth = math.copysign(max(abs(growth) - 2 * noise / size, 0), growth)
        return Movement(*(float(value) / self.seconds for value in (right, down, growth)))

    def arrival(self, box: Box) -> Movement:
        """Of what is in a box on the later frame."""
        start = box
        for _ in range(3):
            end = self.flow.moved(start)
            start = start.moved(box.x0 - end.x0, box.y0 - end.y0)
        return self.movement(start)

    def origin(self, box: Box) -> Box:
        """Where the place of a box on the later frame was on the first."""
        ahead = self.if_still(box)
        return Box(*(2 * now - then for now, then in zip(box, ahead, strict=True)))


def share_of_change(before: Frame, after: Frame) -> float:
    """Of the picture."""
    change = cv2.absdiff(before.thumbnail.grey, after.thumbnail.grey)
    return float(np.count_nonzero(change > _CHANGED_GREY) / change.size)


def _growth(before: Floats, after: Floats) -> float:
    """The median log change in the distance between two points of a patch."""
    i, j = _GROWTH_PAIRS
    spans = [np.hypot(*(points[i] - points[j]).T) + 1e-3 for points in (after, before)]
    return float(median(np.log(spans[0] / spans[1])))
