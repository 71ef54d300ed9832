"""ROS depth messages to metres."""

import struct
from typing import cast

import cv2
import numpy as np

from orvos_core.types.errors import BadFrameError
from orvos_core.types.geometry import Floats
from orvos_core.video.messages import CompressedMessage, RawMessage, decode_picture, unpack

_RAW_TYPES = {"16uc1": "uint16", "mono16": "uint16", "32fc1": "float32"}
_METRES_PER_UNIT = np.float32(0.001)
_HEADER = struct.Struct("<iff")
"""compressed_depth_image_transport's: a format, and two numbers that undo its quantisation."""


def decode_raw_depth(message: RawMessage) -> Floats:
    type_name = _RAW_TYPES.get(message.encoding.lower())
    if type_name is None:
        raise BadFrameError(f"depth must be 16UC1 or 32FC1, not {message.encoding!r}")
    values = unpack(message, message.encoding, type_name, 1, message.height)[..., 0]
    return cast(Floats, values * _METRES_PER_UNIT if type_name == "uint16" else values)


def decode_compressed_depth(message: CompressedMessage) -> Floats:
    label, data = message.format.lower(), np.frombuffer(message.data, np.uint8)
    if "rvl" in label:
        raise BadFrameError("RVL depth is not read; set the camera's compressedDepth format to png")
    encoding = label.partition(";")[0].strip()
    if "compresseddepth" not in label or encoding not in _RAW_TYPES:
        raise BadFrameError(
            f"depth must be compressedDepth of 16UC1 or 32FC1, not {message.format!r}"
        )
    values = decode_picture(data[_HEADER.size :], cv2.IMREAD_UNCHANGED)
    if values is None or values.dtype != np.uint16 or values.ndim != 2:
        raise BadFrameError(f"{len(data)} bytes labelled {message.format!r} hold no 16-bit PNG")
    if encoding != "32fc1":
        return cast(Floats, values * _METRES_PER_UNIT)
    _, scale, offset = _HEADER.unpack_from(data.data)
    with np.errstate(all="ignore"):
        metres = np.float32(scale) / (values.astype(np.float32) - np.float32(offset))
    return cast(Floats, np.where(values > 0, metres, np.float32(0)))
