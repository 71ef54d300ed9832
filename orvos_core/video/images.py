"""Still images and masks on disk."""

from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from orvos_core.types.errors import OrvosError, first_line
from orvos_core.types.geometry import Image, Mask
from orvos_core.video.depth import Depth, Intrinsics
from orvos_core.video.image_file import IMAGE_SUFFIXES as IMAGE_SUFFIXES
from orvos_core.video.image_file import ImageFile, list_pages
from orvos_core.video.levels import Levels

_MILLIMETRES_PER_METRE = 1000
_RUNS = cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE


def read_rgb(path: Path) -> Image:
    """Upright 8-bit RGB, whatever the file's depth, channels and EXIF rotation."""
    with closing(ImageFile(path)) as file:
        return Levels().to_8_bits(file.read(list_pages(path)[0]))


def read_depth(path: Path, intrinsics: Intrinsics) -> Depth:
    data = np.fromfile(path, np.uint8)
    millimetres = cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if data.size else None
    if millimetres is None or millimetres.ndim != 2:
        raise OrvosError(f"{path} is not a depth image: one channel, in millimetres")
    return Depth(np.divide(millimetres, _MILLIMETRES_PER_METRE, dtype=np.float32), intrinsics)


def read_labels(path: Path) -> NDArray[np.int32]:
    """A mask file's values: palette indices or grey levels, with 0 for the background."""
    try:
        with PIL.Image.open(path) as image:
            if len(image.getbands()) > 1:
                return np.asarray(np.asarray(image.convert("RGB")).max(axis=2), np.int32)
            return np.asarray(image, np.int32)
    except OSError as error:
        raise OrvosError(
            f"cannot read the mask {path}: {error.strerror or first_line(error)}"
        ) from error


def write_mask(path: Path, mask: Mask) -> None:
    """Write 0 and 255. The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    try:
        partial.write_bytes(cv2.imencode(".png", mask.astype(np.uint8) * 255, _RUNS)[1].tobytes())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
