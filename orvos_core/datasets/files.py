"""Reading a dataset's files, with errors that name the file."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import PIL.ExifTags
import PIL.Image

from orvos_core.types.errors import OrvosError, first_line

Shape = tuple[int, ...]

_TURNED_SIDEWAYS = (5, 6, 7, 8)


def read_json(path: Path) -> Any:
    """From UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise OrvosError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise OrvosError(f"{path} is not valid JSON: {error}") from error


def image_shape(path: Path) -> Shape:
    """The upright height and width, from the header alone."""
    with opened(path) as image:
        return _upright_shape(image)


def verified_shape(path: Path) -> Shape:
    """The same, of an image that can be read to its end."""
    with opened(path) as image:
        shape = _upright_shape(image)
        image.draft("L", (1, 1))  # A JPEG decodes faster at an eighth of its size.
        image.load()
        return shape


def require_files(paths: Iterable[Path]) -> None:
    for path in paths:
        if not path.is_file():
            raise OrvosError(f"{path} is named in the dataset but is missing")


def require_shape(label: Path | str, shape: Shape, image: Path, expected: Shape) -> None:
    if shape != expected:
        raise OrvosError(
            f"{label} is {shape[1]}x{shape[0]}, "
            f"but its image {image} is {expected[1]}x{expected[0]}"
        )


@contextmanager
def opened(path: Path, kind: str = "image") -> Iterator[PIL.Image.Image]:
    try:
        with PIL.Image.open(path) as image:
            yield image
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise OrvosError(f"cannot read the {kind} {path}: {cause}") from error


def _upright_shape(image: PIL.Image.Image) -> Shape:
    sideways = image.getexif().get(PIL.ExifTags.Base.Orientation) in _TURNED_SIDEWAYS
    return image.size if sideways else image.size[::-1]
