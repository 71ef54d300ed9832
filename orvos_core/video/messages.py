"""ROS image messages to RGB arrays. Live and recorded messages both fit these protocols."""

import io
from typing import Any, Protocol, cast

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray
from rosbags.image.image import ENCODINGMAP, convert_color

from orvos_core.types.errors import MAX_PIXELS, BadFrameError, check_size
from orvos_core.types.geometry import Image
from orvos_core.video.levels import Levels

ENCODINGS = tuple(ENCODINGMAP)
# OpenCV's type names carry no colour order; drivers that use them mean OpenCV's own.
_OPENCV_TYPES = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC3": "bgr16"}
_DEPTH = "it is a depth image; give the colour camera's topic"
_DEPTH_OR_GREY = f"{_DEPTH}, or for a grey picture set the encoding to mono16 (--encoding mono16)"


class RawMessage(Protocol):
    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: Any


class CompressedMessage(Protocol):
    format: str
    data: Any


def decode_raw(message: RawMessage, encoding: str = "", levels: Levels | None = None) -> Image:
    """`encoding` overrides the message's own label. `levels` is its camera's."""
    encoding = encoding or _OPENCV_TYPES.get(message.encoding, message.encoding.lower())
    if encoding not in ENCODINGMAP:
        depths = {"16uc1": _DEPTH_OR_GREY, "32fc1": _DEPTH}
        why = depths.get(encoding, "it is not a known colour encoding")
        raise BadFrameError(f"cannot use the encoding {message.encoding!r}: {why}")
    _, _, type_name, channels = ENCODINGMAP[encoding]
    rows = message.height * 3 // 2 if encoding in ("nv12", "nv21") else message.height
    pixels = unpack(message, encoding, type_name, channels, rows)
    try:
        rgb = convert_color(pixels, encoding, "rgb16" if type_name == "uint16" else "rgb8")
    except cv2.error as error:
        raise BadFrameError(
            f"{encoding} does not allow a size of {message.width}x{message.height}"
        ) from error
    return (levels or Levels()).to_8_bits(rgb)


def unpack(
    message: RawMessage, encoding: str, type_name: str, channels: int, rows: int
) -> NDArray[Any]:
    """Rows x width x channels in this machine's byte order, with no padding."""
    dtype = np.dtype(type_name).newbyteorder(">" if message.is_bigendian else "<")
    width, height, step = message.width, message.height, message.step
    check_size(width, height)
    row_bytes = width * channels * dtype.itemsize
    data = np.frombuffer(message.data, np.uint8)
    described = f"a {width}x{height} {encoding} image with step {step}"
    if not width or not height or step < row_bytes:
        raise BadFrameError(
            f"{described} is empty, or its step is less than a row of {row_bytes} bytes"
        )
    if len(data) < rows * step:
        raise BadFrameError(f"{described} needs {rows * step} bytes but has {len(data)}")
    packed = np.ascontiguousarray(data[: rows * step].reshape(rows, step)[:, :row_bytes])
    return packed.view(dtype).astype(type_name, copy=False).reshape(rows, width, channels)


def decode_picture(data: NDArray[np.uint8], flags: int) -> NDArray[Any] | None:
    """None for junk. A small file can hold a huge picture, so its size is read first."""
    try:
        size = PIL.Image.open(io.BytesIO(data.data)).size
    except PIL.Image.DecompressionBombError as error:
        raise BadFrameError(f"a frame is over the limit of {MAX_PIXELS:,} pixels") from error
    except Exception:  # Each format's reader fails on a damaged header in a way of its own.
        return None
    check_size(*size)
    try:
        return cv2.imdecode(data, flags)
    except cv2.error:
        return None


def decode_compressed(
    message: CompressedMessage, encoding: str = "", levels: Levels | None = None
) -> Image:
    """An `encoding` of mono16 says that a 16UC1 picture is not depth."""
    if "compressedDepth" in message.format or message.format.startswith("32FC1"):
        raise BadFrameError(f"cannot use the format {message.format!r}: {_DEPTH}")
    if message.format.startswith("16UC1") and encoding != "mono16":
        raise BadFrameError(f"cannot use the format {message.format!r}: {_DEPTH_OR_GREY}")
    data = np.frombuffer(message.data, np.uint8)
    # The mask must line up with the sensor's pixels, so an EXIF rotation is not applied.
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    decoded = decode_picture(data, flags)
    if decoded is None:
        raise BadFrameError(
            f"{len(data)} bytes labelled {message.format!r} are not a JPEG or PNG image"
        )
    decoded = (levels or Levels()).to_8_bits(decoded)
    # image_transport names the channel order that it handed to the encoder.
    swapped = "compressed rgb" in message.format
    return cast(Image, decoded if swapped else cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB))
