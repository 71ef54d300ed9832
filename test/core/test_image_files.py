"""Images and folders of them, as people have them."""

import base64
import random
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile

from orvos_core import OrvosError
from orvos_core.video.images import read_rgb
from orvos_core.video.sources import open_footage

RAMP = np.tile(np.arange(256, dtype=np.uint8), (8, 1))
COLOUR = np.dstack([RAMP, RAMP[:, ::-1], RAMP // 2])
# 64x32 and black, with a red square at the top left, to be shown turned clockwise.
# The plugin only decodes, so a test cannot make one.
HEIC = base64.b64decode(
    """
    AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAchtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAA
    AAAAADRpbG9jAAAAAERAAAIAAQAAAAAB7AABAAAAAAAAADcAAgAAAAACIwABAAAAAAAAACQAAAA4aWluZgAAAAAAAgAAABVp
    bmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAABB2lwcnAAAADmaXBjbwAAAHZo
    dmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQAqQgEBA3AAAAMAkAAA
    AwAAAwAeoCCBBZbq5Ka5uAhoMCAAAAMDIAAAAwAhYgABAAZEAcFzwIkAAAATY29scm5jbHgAAQANAAaAAAAAFGlzcGUAAAAA
    AAAAQAAAAEAAAAAoY2xhcAAAAEAAAAABAAAAIAAAAAEAAAAAAAAAAv///+AAAAACAAAAEHBpeGkAAAAAAwgICAAAAAlpcm90
    AwAAABlpcG1hAAAAAAAAAAEAAQaBAgMFhIYAAAAaaXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAAGNtZGF0AAAAMygBrwngITk0
    H//yO7//8rB2X7xHm9f/gAh3fUvf/+BWm+f/nxRAe2Jl/5n6K/nO3gCYHwAAAAZFeGlmAABNTQAqAAAACAABARIAAwAAAAEA
    BgAAAAAAAA==
    """
)


def save(path, level=0, **options):
    path.parent.mkdir(exist_ok=True)
    PIL.Image.new("RGB", (16, 8), (level,) * 3).save(path, **options)


def files(source):
    footage = open_footage(str(source))
    return [footage.log.file for _ in footage.frames]


@pytest.mark.parametrize(
    "stems",
    [
        [f"frame.{i}" for i in range(1, 13)],
        [f"cam2.{i}" for i in range(1, 13)],
        ["frame.2", "frame.11", "frame.101"],
        ["9.75", "17.05", "17.25", "17.5", "18.0"],
        ["t_17.050", "t_17.100", "t_17.125"],
        ["v1.2.9", "v1.2.11", "v1.11.1"],
        ["IMG-2", "img-10", "Img-11"],
        ["shot (2)", "shot (10)"],
    ],
)
def test_files_come_in_natural_order_and_are_named(tmp_path, stems):
    for stem in random.Random(0).sample(stems, len(stems)):
        save(tmp_path / f"{stem}.png")
    assert files(tmp_path) == [f"{stem}.png" for stem in stems]


def test_every_format_is_read_and_the_rest_is_counted_in_one_line(tmp_path, caplog):
    suffixes = ["avif", "JFIF", "WEBP", "gif", "jp2", "tga", "ppm", "TIF"]
    for number, suffix in enumerate(suffixes):
        save(tmp_path / f"{number}.{suffix}", 100)
    for name in ("a.txt", "b.cr2", "c.mov", "d.xmp", "._0.avif", ".DS_Store"):
        (tmp_path / name).write_text("stray")
    frames = np.array([rgb for rgb, _ in open_footage(str(tmp_path)).frames], int)
    assert frames == pytest.approx(np.full((8, 8, 16, 3), 100), abs=2)
    assert caplog.messages == [
        f"{tmp_path}: left out 4 that are not images (a.txt, b.cr2, c.mov, ...)"
    ]


@pytest.mark.parametrize("name", ["IMG_1.HEIC", "misnamed.jpg"])
def test_a_heic_photo_is_read_upright(tmp_path, name):
    (tmp_path / name).write_bytes(HEIC)
    ((rgb, _),) = open_footage(str(tmp_path)).frames
    assert (rgb.shape, rgb[2, -2].tolist()) == ((64, 32, 3), pytest.approx([255, 0, 0], abs=4))


@pytest.mark.parametrize("suffix", ["tiff", "webp", "png", "gif"])
def test_every_page_is_a_frame(tmp_path, suffix):
    first, *rest = (PIL.Image.new("L", (16, 8), level) for level in (10, 100, 200))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=rest, lossless=True)
    footage = open_footage(str(tmp_path))
    assert footage.count == 3
    read = [(rgb[0, 0, 0], t, footage.log.page) for rgb, t in footage.frames]
    assert read == [(10, 0, 0), (100, 0.1, 1), (200, 0.2, 2)]


def test_a_deep_stack_keeps_its_levels_and_leaves_out_its_thumbnail(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(RAMP.astype(np.uint16) * 4)
        tiff.write(RAMP[::2, ::2], subfiletype=1)
        tiff.write(RAMP.astype(np.uint16) // 5 * 4)
    read = [rgb[..., 0] for rgb, _ in open_footage(str(tmp_path / "a.tif")).frames]
    assert np.array(read, int) == pytest.approx(np.array([RAMP, RAMP // 5]), abs=1)


def test_a_photo_with_a_second_picture_inside_is_one_frame(tmp_path):
    extra = [PIL.Image.new("RGB", (4, 4))]
    save(tmp_path / "a.jpg", format="MPO", save_all=True, append_images=extra)
    assert files(tmp_path) == ["a.jpg"]


@pytest.mark.parametrize("twin", [RAMP, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("suffix", "dtype", "gain", "offset"),
    [
        *((suffix, "u2", gain, 0) for suffix in ("png", "tif", "pnm") for gain in (4, 16, 257)),
        ("png", "u2", 6, 29_300),
        ("tif", "i2", 3, -500),
        ("tif", "f4", 1 / 255, 0),
        ("tif", "f4", 1, 0),
        ("tif", "f8", 0.05, 20),
    ],
)
def test_a_deep_file_looks_like_its_8_bit_twin(tmp_path, twin, suffix, dtype, gain, offset):
    deep = (twin.astype(float) * gain + offset).astype(dtype)
    lossless = [cv2.IMWRITE_TIFF_COMPRESSION, 1] * (suffix == "tif")
    cv2.imwrite(
        str(tmp_path / f"a.{suffix}"), deep[..., ::-1] if deep.ndim == 3 else deep, lossless
    )
    assert np.abs(read_rgb(tmp_path / f"a.{suffix}").astype(int) - np.atleast_3d(twin)).max() <= 2


@pytest.mark.parametrize(
    ("suffix", "deep"),
    [("jpg", 0), ("png", 0), ("tif", 0), ("webp", 0), ("avif", 0), ("png", 1), ("tif", 1)],
)
@pytest.mark.parametrize(
    ("orientation", "corner"),
    list(enumerate([(0, 0), (0, -1), (-1, -1), (-1, 0), (0, 0), (0, -1), (-1, -1), (-1, 0)], 1)),
)
def test_every_exif_orientation_is_applied(tmp_path, suffix, deep, orientation, corner):
    stored, exif = np.zeros((32, 64), np.uint16 if deep else np.uint8), PIL.Image.Exif()
    stored[:16, :16], exif[0x0112] = 255, orientation
    PIL.Image.fromarray(stored).save(tmp_path / f"a.{suffix}", exif=exif)
    rgb = read_rgb(tmp_path / f"a.{suffix}")
    assert rgb.shape[:2] == ((64, 32) if orientation > 4 else (32, 64))
    assert rgb[corner].min() > 200


@pytest.mark.parametrize(
    ("colour", "depth", "pattern"),
    [
        ("{}-color.png", "{}-depth.png", "*-color.png"),
        ("rgb_{}.jpg", "d_{}.png", "rgb_*.jpg"),
        ("{}.jpg", "{}_depth.tif", "*.jpg"),
    ],
)
def test_depth_maps_are_named_and_left_out(tmp_path, caplog, colour, depth, pattern):
    folder = tmp_path / "take [1]"
    for number in range(2):
        save(folder / colour.format(number))
        cv2.imwrite(str(folder / depth.format(number)), np.full((8, 16), 900, np.uint16))
    assert files(folder) == files(folder / pattern) == [colour.format(0), colour.format(1)]
    (message,) = caplog.messages
    assert f"2 depth maps ({depth.format(0)}, {depth.format(1)})" in message
    assert f"'{folder / pattern}'" in message
    assert files(folder / depth.format("*")) == [depth.format(0), depth.format(1)]


def test_a_pattern_spans_folders_or_is_refused(tmp_path):
    for name in ("b10/1.png", "b2/1.png", "b2/._1.png"):
        save(tmp_path / name)
    assert files(tmp_path / "**/*.png") == ["b2/1.png", "b10/1.png"]
    with pytest.raises(OrvosError, match="no such file or folder"):
        files(tmp_path / "*.jpg")


def test_bad_images_are_skipped_and_recorded_wherever_they_are(tmp_path):
    for number in range(6):
        PIL.Image.fromarray(COLOUR).save(tmp_path / f"{number}.jpg")
    (tmp_path / "0.jpg").write_bytes(b"")
    (tmp_path / "2.jpg").write_bytes((tmp_path / "2.jpg").read_bytes()[:-200])
    (tmp_path / "4.jpg").write_text("junk")
    (tmp_path / "6.jpg").symlink_to("gone")
    footage = open_footage(str(tmp_path))
    assert [t for _, t in footage.frames] == [0.1, 0.3, 0.5]
    assert [skip.file for skip in footage.log.skipped] == ["0.jpg", "2.jpg", "4.jpg", "6.jpg"]
    with pytest.raises(OrvosError, match="none of the 3 images"):
        files(tmp_path / "[024].jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 60_000])
def test_a_picture_over_the_limit_is_refused_by_its_header(tmp_path, side):
    data = bytearray(cv2.imencode(".png", RAMP)[1])
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(OrvosError, match="over the limit of 250,000,000 pixels"):
        files(tmp_path / "a.png")
