import struct
import zlib
from contextlib import suppress
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orvos_core import BadFrameError
from orvos_core.video.messages import ENCODINGS, decode_compressed, decode_raw

RED = np.full((8, 8, 3), (255, 0, 0), np.uint8)
RED_Y, RED_U, RED_V = 81, 90, 240


def raw(encoding, width, height, data, step=None, is_bigendian=0):
    data = bytes(data)
    step = len(data) // height if step is None else step
    return SimpleNamespace(
        encoding=encoding,
        width=width,
        height=height,
        step=step,
        data=data,
        is_bigendian=is_bigendian,
    )


def compressed(label, pixels, suffix):
    return SimpleNamespace(format=label, data=cv2.imencode(suffix, pixels)[1].tobytes())


def is_red(rgb):
    return rgb.dtype == np.uint8 and np.abs(rgb.astype(int) - (255, 0, 0)).max() <= 4


@pytest.mark.parametrize("padding", [0, 1, 7])
def test_row_padding_changes_no_pixel(padding):
    pixels = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
    rows = np.pad(pixels.reshape(4, 15), ((0, 0), (0, padding)), constant_values=255)
    assert np.array_equal(decode_raw(raw("rgb8", 5, 4, rows)), pixels)


@pytest.mark.parametrize("size", [0, 59])
def test_short_data_is_refused_with_both_sizes(size):
    with pytest.raises(BadFrameError, match=f"needs 60 bytes but has {size}"):
        decode_raw(raw("rgb8", 5, 4, bytes(size), step=15))


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("bgr8", [0, 0, 255] * 2),
        ("8UC3", [0, 0, 255] * 2),
        ("rgba8", [255, 0, 0, 9] * 2),
        ("bgra8", [0, 0, 255, 9] * 2),
        ("yuv422", [RED_U, RED_Y, RED_V, RED_Y]),
        ("yuv422_yuy2", [RED_Y, RED_U, RED_Y, RED_V]),
    ],
)
def test_red_is_red(encoding, pixels):
    assert is_red(decode_raw(raw(encoding, 8, 8, pixels * 32)))


def test_planar_yuv_is_red():
    assert is_red(decode_raw(raw("nv21", 8, 8, [RED_Y] * 64 + [RED_V, RED_U] * 16, step=8)))


def test_an_override_mends_a_wrong_label():
    message = raw("yuv422", 8, 8, [RED_Y, RED_U, RED_Y, RED_V] * 32)
    assert not is_red(decode_raw(message))
    assert is_red(decode_raw(message, "yuv422_yuy2"))


@pytest.mark.parametrize("layout", ["rggb", "bggr", "gbrg", "grbg"])
@pytest.mark.parametrize(("bits", "dtype"), [(8, "u1"), (16, "<u2")])
def test_every_bayer_layout_is_red(layout, bits, dtype):
    cell = np.array([(2**bits - 1) * (colour == "r") for colour in layout], dtype).reshape(2, 2)
    assert is_red(decode_raw(raw(f"bayer_{layout}{bits}", 8, 8, np.tile(cell, (4, 4)).tobytes())))


@pytest.mark.parametrize("order", "<>")
def test_mono16_in_either_byte_order(order):
    data = np.full(16, 0x8100, f"{order}u2").tobytes()
    assert (decode_raw(raw("mono16", 4, 4, data, is_bigendian=order == ">")) == 128).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_compressed_colour_and_grey_match_raw(suffix):
    assert is_red(decode_compressed(compressed(suffix[1:], RED[..., ::-1], suffix)))
    assert is_red(
        decode_compressed(compressed("rgb8; jpeg compressed bgr8", RED[..., ::-1], suffix))
    )
    assert is_red(decode_compressed(compressed("rgb8; jpeg compressed rgb8", RED, suffix)))
    grey = decode_compressed(
        compressed("mono8; png compressed", np.full((8, 6), 77, np.uint8), suffix)
    )
    assert np.array_equal(grey, np.full((8, 6, 3), 77))


@pytest.mark.parametrize("data", [b"", b"junk"])
def test_junk_is_refused(data):
    with pytest.raises(BadFrameError, match="not a JPEG or PNG"):
        decode_compressed(SimpleNamespace(format="jpeg", data=data))


def test_depth_is_refused():
    with pytest.raises(BadFrameError, match="depth"):
        decode_raw(raw("16UC1", 2, 2, bytes(8)))
    with pytest.raises(BadFrameError, match="depth"):
        decode_compressed(compressed("16UC1; compressedDepth png", RED, ".png"))


@pytest.mark.parametrize("encoding", [*ENCODINGS, "", "h264"])
@given(
    width=st.integers(0, 5),
    height=st.integers(0, 5),
    step=st.integers(0, 48),
    size=st.integers(0, 400),
)
def test_any_header_gives_an_image_of_its_size_or_a_bad_frame(encoding, width, height, step, size):
    try:
        rgb = decode_raw(raw(encoding, width, height, bytes(size), step))
    except BadFrameError:
        return
    assert (rgb.shape, rgb.dtype) == ((height, width, 3), np.uint8)


def test_a_small_file_that_holds_a_huge_picture_is_refused_unopened():
    data = bytearray(cv2.imencode(".png", np.zeros((4, 4), np.uint8))[1])
    data[16:24] = struct.pack(">II", 30_000, 30_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(BadFrameError, match="over the limit of 250,000,000 pixels"):
        decode_compressed(SimpleNamespace(format="png", data=data))


@given(st.sampled_from([".png", ".jpg", ".ppm"]), st.integers(0, 60), st.integers(0, 255))
def test_any_damage_to_a_header_gives_an_image_or_a_bad_frame(suffix, place, byte):
    data = bytearray(cv2.imencode(suffix, np.zeros((8, 8, 3), np.uint8))[1])
    data[place] = byte
    with suppress(BadFrameError):
        assert decode_compressed(SimpleNamespace(format="", data=data)).ndim == 3
