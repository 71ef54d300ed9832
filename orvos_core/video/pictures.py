"""Small pieces for pictures of masks."""

from collections.abc import Sequence

import cv2
import numpy as np

from orvos_core.types.geometry import Box, Image, Mask

Colour = tuple[int, int, int]
_TINT = 0.45


def tinted(rgb: Image, mask: Mask, colour: Colour, thickness: int = 1) -> Image:
    """A copy of `rgb` with the mask filled and outlined."""
    tint(canvas := rgb.copy(), mask, Box.around(mask), colour, thickness)
    return canvas


def tint(canvas: Image, mask: Mask, box: Box, colour: Colour, thickness: int) -> None:
    """Fill and outline the mask, which `box` is around."""
    if not box.area:
        return
    window, inside = canvas[box.slices], mask[box.slices].view(np.uint8)
    blend = np.column_stack([np.eye(3) * (1 - _TINT), np.multiply(colour, _TINT)])
    cv2.copyTo(cv2.transform(window, blend), inside, window)
    corner = int(box.x0), int(box.y0)
    outlines, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
    cv2.drawContours(canvas, outlines, -1, colour, thickness)


def tiled(tiles: Sequence[Image], columns: int) -> Image:
    """Equal tiles in rows, the last row filled with black."""
    columns = min(columns, len(tiles))
    cells = [*tiles, *[np.zeros_like(tiles[0])] * (-len(tiles) % columns)]
    return np.vstack([np.hstack(cells[i : i + columns]) for i in range(0, len(cells), columns)])
