"""Moves a tracked mask along the optical flow, as one rigid shape, until the next one comes."""

from typing import cast

import cv2
import numpy as np

from orvos_core.geometry import Floats, Mask
from orvos_core.result import Instance

_POINTS = 64
_MAX_ZOOM = 2.0


class Carried:
    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        rows, columns = np.nonzero(instance.mask)
        picks = np.random.default_rng(0).integers(len(rows), size=_POINTS)
        self._origins = np.column_stack([columns[picks], rows[picks]]).astype(np.float32)
        self._points = self._origins.copy()
        self._size = instance.mask.shape[1], instance.mask.shape[0]

    def advance(self, flow: Floats) -> None:
        """Follow one frame's flow, which may be of a smaller copy of the image."""
        flow_size = np.array([flow.shape[1], flow.shape[0]])
        scale = flow_size / self._size
        x, y = np.clip(self._points * scale, 0, flow_size - 1).astype(int).T
        self._points += flow[y, x] / scale

    def instance(self) -> Instance | None:
        """Where it is now; None once it has left the image."""
        fit, _ = cv2.estimateAffinePartial2D(self._origins, self._points, method=cv2.LMEDS)
        if fit is None or not 1 / _MAX_ZOOM < np.hypot(fit[0, 0], fit[1, 0]) < _MAX_ZOOM:
            fit = np.column_stack([np.eye(2), np.median(self._points - self._origins, axis=0)])
        source = self._instance
        moved = cv2.warpAffine(source.mask.view(np.uint8), fit, self._size, flags=cv2.INTER_NEAREST)
        return (
            Instance(source.id, source.score, cast(Mask, moved.view(bool))) if moved.any() else None
        )
