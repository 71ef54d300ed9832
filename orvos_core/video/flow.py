"""How the picture moved between two frames, worked out only if something has to be carried."""

from typing import Any, cast

import cv2
import numpy as np

from orvos_core.geometry import Floats, Image, pixel_grid

_FLOW_STEP_PX = 4  # The quickest DIS preset resolves no finer.
_CUT_MAX_CORRELATION = 0.5
_CUT_MIN_GREY_CHANGE = 12


class Shift:
    """Between two grey thumbnails. It has no lock, so that a camera never waits for a worker."""

    def __init__(self, before: Image, after: Image) -> None:
        self._before, self._after = before, after
        self._flow: Floats | None = None

    def flow(self) -> Floats:
        """On a coarse grid, and in its cells."""
        if self._flow is None:
            self._measure()
        return cast(Floats, self._flow)

    def is_cut(self) -> bool:
        """Whether neither motion nor a change of exposure explains the new image."""
        before = self._before
        if _alike(before, self._after):
            return False
        places = self._measure() + pixel_grid(before)
        pulled_back = cv2.remap(
            self._after, places, cast(Any, None), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        if _alike(before, cast(Image, pulled_back)):
            return False
        a, b = (image - np.float32(image.mean()) for image in (before, pulled_back))
        return bool((a * b).mean() <= _CUT_MAX_CORRELATION * a.std() * b.std())

    def _measure(self) -> Floats:
        dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        dense = cast(Floats, dis.calc(self._before, self._after, cast(Any, None)))
        self._flow = dense[::_FLOW_STEP_PX, ::_FLOW_STEP_PX] / np.float32(_FLOW_STEP_PX)
        return dense


def _alike(a: Image, b: Image) -> bool:
    return cv2.norm(a, b, cv2.NORM_L1) < _CUT_MIN_GREY_CHANGE * a.size
