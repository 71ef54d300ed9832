"""Reading a dataset's files, with errors that name the file."""

import json
from pathlib import Path
from typing import Any, TypeVar

import PIL.ExifTags
import PIL.Image
from pydantic import TypeAdapter, ValidationError

from orvos_core.config import explain
from orvos_core.errors import OrvosError, first_line

T = TypeVar("T")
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


def validate(source: Path | str, kind: type[T], content: Any) -> T:
    try:
        return TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        raise OrvosError(f"{source}: {explain(error)}") from error


def image_shape(path: Path, *, verify: bool = False) -> Shape:
    """The upright height and width, from the header. `verify` reads the pixels too."""
    try:
        with PIL.Image.open(path) as image:
            width, height = image.size
            if verify:
                # A JPEG decoded at an eighth of its size is still read to its end.
                image.draft("L", (1, 1))
                image.load()
            sideways = image.getexif().get(PIL.ExifTags.Base.Orientation) in _TURNED_SIDEWAYS
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise OrvosError(f"cannot read the image {path}: {cause}") from error
    return (width, height) if sideways else (height, width)


def require_shape(label: Path | str, shape: Shape, image: Path, expected: Shape) -> None:
    if shape != expected:
        raise OrvosError(
            f"{label} is {shape[1]}x{shape[0]}, "
            f"but its image {image} is {expected[1]}x{expected[0]}"
        )
