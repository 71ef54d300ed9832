"""The pictures in an image file, as a viewer shows them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pi_heif
import PIL.Image
import PIL.ImageFile
import PIL.ImageOps
import tifffile
from numpy.typing import NDArray

from orvos_core.types.errors import MAX_PIXELS, BadFrameError, check_size, first_line
from orvos_core.video.reading import silence_opencv

_SUFFIXES = {
    "JPEG": ".jpg .jpeg .jpe .jfif .mpo",
    "PNG": ".png .apng",
    "AVIF": ".avif",
    "HEIF": ".heic .heif .hif",
    "TIFF": ".tif .tiff",
    "WEBP": ".webp",
    "BMP": ".bmp",
    "GIF": ".gif",
    "JPEG2000": ".jp2",
    "PPM": ".ppm .pgm .pbm .pnm .pfm",
    "TGA": ".tga",
}
IMAGE_SUFFIXES = frozenset(" ".join(_SUFFIXES.values()).split())
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ONE_PHOTO = ("MPO", "HEIF")
"""Their other pictures are previews, gain maps and the like."""

pi_heif.register_heif_opener()
# Pillow's own limit is below a phone's photo.
if PIL.Image.MAX_IMAGE_PIXELS is not None:
    PIL.Image.MAX_IMAGE_PIXELS = max(PIL.Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class Page(NamedTuple):
    """One picture of a file, as its header describes it."""

    number: int
    size: tuple[int, int]
    is_deep: bool
    """Of more than 8 bits."""
    is_grey: bool


def list_pages(path: Path) -> list[Page]:
    with _explained(path):
        with path.open("rb") as file:
            is_tiff = file.read(4) in _TIFF_SIGNATURES
        if is_tiff:  # Pillow does not open those of floats in colour.
            return _tiff_pages(path)
        with _open(path) as image:
            # Pillow has no mode for 16-bit colour, which only its raw layout shows.
            layouts = [tile.args for tile in image.tile]
            is_deep = image.mode[0] in "IF" or any(map(_is_16_bit_colour, layouts))
            page = Page(image.tell(), image.size, is_deep, image.mode[0] in "1LIF")
            count = 1 if image.format in _ONE_PHOTO else getattr(image, "n_frames", 1)
            return [page._replace(number=page.number + i) for i in range(count)]


class ImageFile:
    """Stays open, so that an animation's frames are each decoded once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stack = ExitStack()
        self._image: PIL.Image.Image | None = None

    def read(self, page: Page) -> NDArray[Any]:
        """Upright RGB at the file's own depth. Alpha is dropped."""
        with _explained(self._path):
            check_size(*page.size)
            if page.is_deep:
                return self._read_deep(page)
            self._image = self._image or self._stack.enter_context(_open(self._path))
            self._image.seek(page.number)
            upright = PIL.ImageOps.exif_transpose(self._image)
            if page.number == 0 and not getattr(self._image, "is_animated", False):
                self.close()  # A large photo is not held twice.
            if upright.has_transparency_data:
                upright = upright.convert("RGBA")
            return np.array(upright if upright.mode == "RGB" else upright.convert("RGB"))

    def close(self) -> None:
        self._stack.close()
        self._image = None

    def _read_deep(self, page: Page) -> NDArray[Any]:
        data, flags = np.memmap(self._path, mode="r"), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
        silence_opencv()
        _, pages = cv2.imdecodemulti(data, flags, None, (page.number, page.number + 1))
        if not pages:
            raise ValueError("its pixels are truncated or damaged")
        return np.dstack([pages[0]] * 3) if pages[0].ndim == 2 else pages[0][..., 2::-1].copy()


@contextmanager
def _open(path: Path) -> Iterator[PIL.ImageFile.ImageFile]:
    # Given a name, Pillow maps the file into memory, and then garbles a TIFF that lies sideways.
    with path.open("rb") as file, PIL.Image.open(file, formats=list(_SUFFIXES)) as image:
        yield image


def _is_16_bit_colour(layout: object) -> bool:
    return layout in ("RGB;16B", "RGBA;16B", "LA;16B", ("RGB", 65535))


def _tiff_pages(path: Path) -> list[Page]:
    with tifffile.TiffFile(path) as tiff:
        headers = [page.aspage() for page in tiff.pages]
        pages = [
            Page(i, (h.imagewidth, h.imagelength), h.bitspersample > 8, h.samplesperpixel == 1)
            for i, h in enumerate(headers)
            if i == 0 or not (h.is_reduced or h.is_mask)
        ]
    if not pages:
        raise ValueError("it has no pages")
    return pages


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    unreadable = f"{path} is not a readable image"
    try:
        yield
    except PIL.Image.DecompressionBombError as error:
        raise BadFrameError(f"{path} is over the limit of {MAX_PIXELS:,} pixels") from error
    except PIL.UnidentifiedImageError as error:
        raise BadFrameError(unreadable) from error
    except MemoryError:
        raise
    except Exception as error:  # Each format's reader fails on damage in a way of its own.
        cause = getattr(error, "strerror", None) or first_line(error)
        raise BadFrameError(f"{unreadable}: {cause}") from error
