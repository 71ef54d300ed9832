"""Mask files, as editors and libraries save them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from orvos_core.datasets.files import opened
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Mask

Labels = NDArray[np.int32]

_MAX_COLOURS = 256
_MIN_BLACK_SHARE_OF_MANY_COLOURS = 0.01
_MIN_COLOUR_LEVEL = 128
_REMEDY = "save the target as white on opaque black"


def read_mask(path: Path) -> Mask:
    """The target of a file that holds one: all that is neither zero nor transparent."""
    with opened(path, "mask") as image:
        if image.mode == "P" and _is_indexed(image):
            return (np.asarray(image) > 0) & (_rgba(image)[..., 3] > 0)
        is_plain = image.mode != "P" and len(image.getbands()) == 1
        labels = np.asarray(image, np.int32) if is_plain else _visible(path, image)
        black_share = 1 - np.count_nonzero(labels) / labels.size
        has_no_background = not black_share and not _is_flat(labels if is_plain else _rgba(image))
        if has_no_background or (
            not is_plain and black_share < _MIN_BLACK_SHARE_OF_MANY_COLOURS and _is_photo(image)
        ):
            raise OrvosError(f"the mask {path} has no black or transparent background; {_REMEDY}")
        return labels > 0


def read_objects(path: Path, object_ids: Sequence[int]) -> Labels:
    """The palette indices or grey levels of a file that holds several objects, these among them."""
    with opened(path, "mask") as image:
        if len(image.getbands()) == 1:
            return np.asarray(image, np.int32)
        labels = _visible(path, image)
        if labels.max() >= _MIN_COLOUR_LEVEL and not np.isin(labels, object_ids).any():
            colours = _rgba(image)[labels > 0, :3]
            if (colours != colours[:, :1]).any():
                raise OrvosError(
                    f"the mask {path} holds colours, which do not say which object has which "
                    "obj_id; save it as palette indices or grey levels"
                )
        return labels


def _is_indexed(image: PIL.Image.Image) -> bool:
    """Whether index 0 is the background. Editors and optimisers order a palette as they like."""
    entries = image.crop((0, 0, 256, 1))
    entries.frombytes(bytes(range(256)))
    rgba = _rgba(entries)[0]
    used = rgba[np.flatnonzero(image.histogram())]
    if not rgba[0, 3] or not used[:, 3].all():
        return not rgba[0, 3]
    return not rgba[0, :3].any() or bool(used[:, :3].any(axis=1).all())


def _visible(path: Path, image: PIL.Image.Image) -> Labels:
    """Each pixel's brightest channel, and 0 where it is transparent."""
    pixels = _channels(path, image)
    levels: Labels = pixels[..., :3].max(axis=2).astype(np.int32)
    alpha = pixels[..., 3]
    is_shown = alpha > 0
    if is_shown.all():
        if _is_flat(levels) and not _is_flat(alpha):
            raise OrvosError(
                f"the mask {path} is of one colour, and its alpha is nowhere 0; {_REMEDY}"
            )
        return levels
    if not is_shown.any():
        if not _is_flat(levels):
            raise OrvosError(
                f"the mask {path} is wholly transparent, yet has a shape in its colours; {_REMEDY}"
            )
        return np.zeros_like(levels)
    if not levels.any() or _is_photo(image):
        return np.asarray(alpha, np.int32)
    if not levels[is_shown].any():
        raise OrvosError(
            f"the mask {path} is black where it is opaque and coloured where it is transparent, "
            f"so either could be the target; {_REMEDY}"
        )
    return np.asarray(levels * is_shown, np.int32)


def _channels(path: Path, image: PIL.Image.Image) -> NDArray[Any]:
    """Three colours and alpha. Pillow keeps only the high byte of 16-bit colour."""
    rgba = _rgba(image)
    deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if deep is None or deep.dtype != np.uint16 or deep.ndim != 3:
        return rgba
    return deep if deep.shape[2] == 4 else np.dstack([deep, rgba[..., 3]])


def _rgba(image: PIL.Image.Image) -> NDArray[np.uint8]:
    return np.asarray(image.convert("RGBA"))


def _is_flat(pixels: NDArray[Any]) -> bool:
    return bool((pixels == pixels[0, 0]).all())


def _is_photo(image: PIL.Image.Image) -> bool:
    return image.mode != "P" and image.convert("RGB").getcolors(_MAX_COLOURS) is None
