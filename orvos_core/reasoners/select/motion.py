"""How things moved between two glimpses, with the camera's own motion removed."""

from collections.abc import Sequence
from typing import Any, cast

import cv2
import numpy as np

from orvos_core.camera import Frame, Glimpse
from orvos_core.geometry import Box, Floats

_BASELINE_S = 0.25
_MIN_BASELINE_S = 0.05
_MIN_BACKGROUND_CORNERS = 12
_NOISE_PX = 0.4


class Flow:
    """Where each pixel of `frame` was in an earlier glimpse."""

    def __init__(self, frame: Frame, earlier: Glimpse) -> None:
        self._grey = frame.glimpse.grey
        self._seconds = frame.time_s - earlier.time_s
        self._scale = self._grey.shape[1] / frame.shape[1], self._grey.shape[0] / frame.shape[0]
        dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        self._back = cast(Floats, dis.calc(self._grey, earlier.grey, cast(Any, None)))

    def earlier_place(self, box: Box) -> Box:
        x, y = self._typical(self._back, box) / self._scale
        return Box(box.x0 + x, box.y0 + y, box.x1 + x, box.y1 + y)

    def speeds(self, boxes: Sequence[Box]) -> list[float]:
        """Of each box's content against the background, in its own sizes a second."""
        own = self._back - self._camera_flow(boxes)
        shifts = [max(float(np.hypot(*self._typical(own, box))) - _NOISE_PX, 0) for box in boxes]
        return [
            shift / box.scaled(*self._scale).area ** 0.5 / self._seconds
            for shift, box in zip(shifts, boxes, strict=True)
        ]

    def _typical(self, flow: Floats, box: Box) -> Floats:
        # The middle of a box is mostly object, and its rim mostly background.
        core = box.padded(-box.width / 5, -box.height / 5).scaled(*self._scale)
        return cast(Floats, np.median(flow[core.slices].reshape(-1, 2), axis=0))

    def _camera_flow(self, boxes: Sequence[Box]) -> Floats:
        """The flow of the background. Zero where too little of it has texture to tell."""
        background = np.full_like(self._grey, 255)
        for box in boxes:
            background[box.scaled(*self._scale).slices] = 0
        for region in (background, None):  # Objects that fill the view stand in for it.
            corners = cv2.goodFeaturesToTrack(self._grey, 300, 0.01, 8, mask=region)
            if corners is not None and len(corners) >= _MIN_BACKGROUND_CORNERS:
                x, y = corners[:, 0].astype(int).T
                fit, _ = cv2.estimateAffine2D(
                    corners, corners + self._back[y, x, None], method=cv2.LMEDS
                )
                if fit is not None:
                    grid = np.indices(self._grey.shape, np.float32)[::-1].transpose(1, 2, 0).copy()
                    return cast(Floats, cv2.transform(grid, fit) - grid)
        return np.zeros_like(self._back)


def baseline(frame: Frame) -> Glimpse | None:
    """The glimpse to measure motion from; None until the shot is old enough to show any."""
    usable = [g for g in frame.context if frame.time_s - g.time_s >= _MIN_BASELINE_S]
    return min(usable, key=lambda g: abs(frame.time_s - g.time_s - _BASELINE_S), default=None)
