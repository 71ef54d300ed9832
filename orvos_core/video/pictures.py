"""Small pieces for pictures of masks."""

from collections.abc import Sequence

import cv2
import numpy as np

from orvos_core.geometry import Image, Mask

Colour = tuple[int, int, int]
_TINT = 0.45


def tinted(rgb: Image, mask: Mask, colour: Colour, thickness: int = 1) -> Image:
    """A copy of `rgb` with the mask filled and outlined."""
    canvas = rgb.copy()
    canvas[mask] = canvas[mask] * (1 - _TINT) + np.multiply(colour, _TINT)
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(canvas, outlines, -1, colour, thickness)
    return canvas


def tiled(tiles: Sequence[Image], columns: int) -> Image:
    """Equal tiles in rows, the last row filled with black."""
    columns = min(columns, len(tiles))
    cells = [*tiles, *[np.zeros_like(tiles[0])] * (-len(tiles) % columns)]
    return np.vstack([np.hstack(cells[i : i + columns]) for i in range(0, len(cells), columns)])
