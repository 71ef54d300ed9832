"""Optical flow between two thumbnails, worked out only when something asks for it."""

from typing import Any, cast

import cv2
import numpy as np

from orvos_core.types.geometry import Box, Floats, Image, bounds, median, pixel_grid

_CUT_MAX_CORRELATION = 0.5
_CUT_MIN_GREY_CHANGE = 12
QUICK, _FINE = cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST, cv2.DISOPTICAL_FLOW_PRESET_MEDIUM
_QUICK_STEP_PX = 4  # That preset resolves no finer.
_CORE_STEPS = 16
_CORE_SHARES = (np.arange(_CORE_STEPS) + 0.5) / _CORE_STEPS * 0.6 + 0.2


def dense_flow(before: Image, after: Image, preset: int, finest: int | None = None) -> Floats:
    """Where each pixel of one grey image has gone in the next. `finest` is a pyramid level."""
    dis = cv2.DISOpticalFlow.create(preset)
    if finest is not None:
        dis.setFinestScale(finest)
    return cast(Floats, dis.calc(before, after, cast(Any, None)))


def pulled_back(after: Image | Floats, flow: Floats) -> Any:
    """What each pixel's flow leads to."""
    places = flow + pixel_grid(flow)
    return cv2.remap(
        after, places, cast(Any, None), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


class Flow:
    """Places are in the pixels of a frame of `shape`. It has no lock, so a camera never waits.

    The quick kind is for one frame to the next, and the `fine` one for longer steps.
    """

    def __init__(
        self, before: Image, after: Image, shape: tuple[int, int], fine: bool = False
    ) -> None:
        self._before, self._after, self._fine = before, after, fine
        self._size = np.array(shape[::-1], np.float32)
        self._field: Floats | None = None

    def at(self, points: Floats) -> Floats:
        """How far each of Nx2 points has moved."""
        if self._field is None:
            self._measure()
        field = cast(Floats, self._field)
        cells = np.array(field.shape[1::-1])
        x, y = np.minimum(np.maximum(points * cells / self._size, 0), cells - 1).astype(int).T
        return cast(Floats, field[y, x])

    def core(self, box: Box) -> Floats:
        """Points spread over the middle of a box, which is mostly object. Its rim is not."""
        seen = box.intersect(Box(0, 0, *self._size.tolist()))
        points = np.empty((_CORE_STEPS, _CORE_STEPS, 2), np.float32)
        points[..., 0] = seen.x0 + _CORE_SHARES * seen.width
        points[..., 1] = (seen.y0 + _CORE_SHARES * seen.height)[:, None]
        return points.reshape(-1, 2)

    def moved(self, box: Box) -> Box:
        """Where a box has gone. It may reach past the frame."""
        return box.moved(*median(self.at(self.core(box))).tolist())

    def is_cut(self) -> bool:
        """Whether neither motion nor a change of exposure explains the new image."""
        before = self._before
        if _alike(before, self._after):
            return False
        explained = pulled_back(self._after, self._measure())
        if _alike(before, explained):
            return False
        a, b = (image - np.float32(image.mean()) for image in (before, explained))
        return bool((a * b).mean() <= _CUT_MAX_CORRELATION * a.std() * b.std())

    def _measure(self) -> Floats:
        dense = dense_flow(self._before, self._after, _FINE if self._fine else QUICK)
        step = 1 if self._fine else _QUICK_STEP_PX
        self._field = dense[::step, ::step] * (self._size / bounds(dense)[2:]).astype(np.float32)
        return dense


def _alike(a: Image, b: Image) -> bool:
    return cv2.norm(a, b, cv2.NORM_L1) < _CUT_MIN_GREY_CHANGE * a.size
