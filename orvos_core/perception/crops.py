"""The pictures of a candidate that the crop encoder and the VLM are shown."""

from enum import Enum, auto
from typing import cast

import cv2
import numpy as np
from torch import Tensor

from orvos_core.runtime.device import HALF, Runtime
from orvos_core.types.geometry import Box, Image, Mask, bounds

_CLOSE_PADDING = 0.1
_RIM_SHARE = 0.02
_BLUR_SIDE_PX = 20
_BLUR_SIGMA_PX = 3
_GREY = (128, 128, 128)


class View(Enum):
    ALONE = auto()
    """With all else blurred. A plain crop of a table passes for the cup that is on it."""
    CLOSE = auto()


def cut_out(rgb: Image, box: Box, mask: Mask | None = None) -> Image:
    """A little more than the box. With the object's `mask`, all else is blurred."""
    padded = box.padded(_CLOSE_PADDING * box.width, _CLOSE_PADDING * box.height)
    window = padded.intersect(bounds(rgb)).slices
    crop = rgb[window]
    if mask is None:
        return crop
    rim = np.ones((2 * max(int(box.area**0.5 * _RIM_SHARE), 1) + 1,) * 2, np.uint8)
    own = cv2.dilate(mask[window].astype(np.uint8), rim)
    return cast(Image, np.where(own[..., None], crop, _blurred(crop)))


def square_pixels(crop: Image, side: int, runtime: Runtime) -> Tensor:
    """The crop on a grey square, as SigLIP's vision tower takes it."""
    y, x = ((max(crop.shape[:2]) - length) // 2 for length in crop.shape[:2])
    square = cast(Image, cv2.copyMakeBorder(crop, y, y, x, x, cv2.BORDER_CONSTANT, value=_GREY))
    return runtime.pixels(square, (side, side), HALF, HALF)


def _blurred(crop: Image) -> Image:
    small = cv2.resize(crop, (_BLUR_SIDE_PX, _BLUR_SIDE_PX), interpolation=cv2.INTER_AREA)
    return cast(
        Image, cv2.resize(cv2.GaussianBlur(small, (0, 0), _BLUR_SIGMA_PX), crop.shape[1::-1])
    )
