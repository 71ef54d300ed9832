"""Frames at the sizes that the model reads, and boxes in its coordinates."""

import math
from dataclasses import dataclass
from typing import cast

import cv2

from orvos_core.config.ground import Coordinates
from orvos_core.types.geometry import Box, Image, bounds

_CLOSE_UP_MARGIN = 0.15


def fit(rgb: Image, tokens: int, token_px: int) -> Image:
    """Scaled up or down to a whole grid of at most `tokens` tokens, with nothing cut off."""
    height, width = rgb.shape[:2]
    rows = min(max(round(math.sqrt(tokens * height / width)), 1), tokens)
    size = tokens // rows * token_px, rows * token_px
    method = cv2.INTER_AREA if size[0] < width else cv2.INTER_CUBIC
    return cast(Image, cv2.resize(rgb, size, interpolation=method))


def close_up(rgb: Image, box: Box) -> Image:
    margin = _CLOSE_UP_MARGIN * max(box.width, box.height)
    return rgb[box.padded(margin, margin).intersect(bounds(rgb)).slices]


@dataclass(frozen=True)
class Grid:
    """Converts between a frame's pixels and the numbers that the model writes."""

    frame: Box
    model: Box

    @classmethod
    def of(cls, rgb: Image, shown: Image, coordinates: Coordinates | None) -> "Grid":
        return cls(bounds(rgb), bounds(shown) if coordinates == "pixels" else Box(0, 0, 1000, 1000))

    def to_frame(self, box: Box) -> Box | None:
        """Clipped to the frame. None if less than a pixel is left of either side."""
        box = box.scaled(self.frame.x1 / self.model.x1, self.frame.y1 / self.model.y1)
        box = box.intersect(self.frame)
        return box if min(box.width, box.height) >= 1 else None

    def to_model(self, box: Box) -> list[int]:
        box = box.scaled(self.model.x1 / self.frame.x1, self.model.y1 / self.frame.y1)
        return [round(edge) for edge in box]
