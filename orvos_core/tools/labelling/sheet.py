"""A contact sheet: every frame of a clip with its label, to check by eye."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from orvos_core.types.geometry import Image, Mask
from orvos_core.video.pictures import tiled, tinted

_TILE_WIDTH_PX = 240
_CAPTION_PX = 16
_COLUMNS = 8
_SURE, _UNSURE = (0, 230, 120), (255, 160, 0)


def thumbnail(rgb: Image) -> Image:
    height = min(max(round(rgb.shape[0] * _TILE_WIDTH_PX / rgb.shape[1]), 32), 2 * _TILE_WIDTH_PX)
    return np.asarray(cv2.resize(rgb, (_TILE_WIDTH_PX, height), interpolation=cv2.INTER_AREA))


def tile(small: Image, mask: Mask, frame: str, sure: bool) -> Image:
    verdict = "unsure" if not sure else "present" if mask.any() else "absent"
    colour = _SURE if sure else _UNSURE
    shrunk = cv2.resize(mask.view(np.uint8), small.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    picture = np.pad(tinted(small, shrunk > 0, colour), ((_CAPTION_PX, 0), (0, 0), (0, 0)))
    cv2.putText(picture, f"{frame} {verdict}", (4, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, colour)
    return picture


def write_sheet(path: Path, tiles: Sequence[Image]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(tiled(tiles, _COLUMNS)).save(path, quality=85)
