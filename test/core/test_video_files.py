"""Videos as people have them: reordered, turned, deep and cut short."""

import struct

import av
import cv2
import numpy as np
import pytest

from harness.fakes import scene
from orvos_core import OrvosError
from orvos_core.video.sources import open_footage

FRAMES = [scene((64, 48), seed) for seed in range(40)]
_B_FRAMES = {"x264-params": "bframes=2:b-adapt=0:scenecut=0"}


def encode(path, frames=FRAMES, ticks=None, sound_s=0, **options):
    with av.open(path, "w", options=options) as container:
        height, width = frames[0].shape[:2]
        video = container.add_stream("libx264", 10, _B_FRAMES, width=width, height=height)
        audio = container.add_stream("aac", rate=8000) if sound_s else None
        for tick, rgb in zip(ticks or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(rgb)
            frame.pts = tick
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if audio:
            sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), "i2"), layout="mono")
            sound.rate, sound.pts = 8000, 0
            container.mux(audio.encode(sound) + audio.encode())
    return path


def truncate(path, share=0.6):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    return path


def read(path):
    footage = open_footage(str(path))
    return list(footage.frames), footage.log.missing


@pytest.mark.parametrize("suffix", ["mp4", "avi", "asf", "mkv", "ts", "flv", "h264", "MOV"])
def test_b_frames_come_in_order_with_even_stamps(tmp_path, suffix):
    frames, missing = read(encode(tmp_path / f"a.{suffix}"))
    assert [t for _, t in frames] == pytest.approx([i / 10 for i in range(40)])
    assert [np.argmin([cv2.norm(rgb, f) for f in FRAMES]) for rgb, _ in frames] == list(range(40))
    assert not missing


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts", "flv"])
def test_longer_sound_and_uneven_stamps_are_no_damage(tmp_path, suffix):
    ticks = [*range(20), *range(30, 50)]
    frames, missing = read(encode(tmp_path / f"a.{suffix}", ticks=ticks, sound_s=8))
    assert (len(frames), missing) == (40, "")


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "avi", "flv"])
def test_a_truncated_video_gives_what_decodes_and_says_what_is_missing(tmp_path, suffix):
    options = {"movflags": "faststart"} if suffix == "mp4" else {}
    frames, missing = read(truncate(encode(tmp_path / f"a.{suffix}", **options)))
    assert 15 < len(frames) < 30
    assert f"truncated or damaged: {len(frames)} frames were read" in missing
    assert int(missing.split("about ")[1].split()[0]) == pytest.approx(40 - len(frames), abs=3)


def test_a_transport_stream_that_ends_in_a_frame_says_so(tmp_path):
    frames, missing = read(truncate(encode(tmp_path / "a.ts")))
    assert f"truncated or damaged: {len(frames)} frames were read" in missing


def test_an_mp4_that_lost_its_index_is_refused(tmp_path):
    with pytest.raises(OrvosError, match="not a readable video, and may be truncated"):
        read(truncate(encode(tmp_path / "a.mp4")))


def test_a_damaged_frame_does_not_end_the_video(tmp_path):
    path = encode(tmp_path / "a.mp4")
    with av.open(path) as container:
        at = list(container.demux())[20].pos
    data = path.read_bytes()
    path.write_bytes(data[:at] + b"\xff" * 8 + data[at + 8 :])
    frames, missing = read(path)
    assert frames[-1][1] == pytest.approx(3.9)
    assert "1 could not be decoded" in missing


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((1, 0, 0, 1), lambda rgb: rgb),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((-1, 0, 0, -1), lambda rgb: np.rot90(rgb, 2)),
        ((0, -1, 1, 0), np.rot90),
        ((0, 1, -1, 0), lambda rgb: np.rot90(rgb, -1)),
        ((0, 1, 1, 0), lambda rgb: rgb.swapaxes(0, 1)),
        ((0, -1, -1, 0), lambda rgb: np.rot90(rgb, 2).swapaxes(0, 1)),
    ],
)
def test_every_display_matrix_is_applied(tmp_path, matrix, shown):
    path = encode(tmp_path / "a.MOV", FRAMES[:2])
    stored, _ = read(path)
    # The track header's matrix, in 16.16 fixed point.
    a, b, c, d = (value << 16 for value in matrix)
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    assert np.array_equal([rgb for rgb, _ in read(path)[0]], [shown(rgb) for rgb, _ in stored])


def test_a_thermal_video_looks_like_its_8_bit_twin(tmp_path):
    twin = np.tile(np.arange(256, dtype=np.uint16), (16, 1))
    with av.open(tmp_path / "a.mkv", "w") as container:
        video = container.add_stream("ffv1", 10, width=256, height=16, pix_fmt="gray16le")
        frame = av.VideoFrame.from_ndarray(29_300 + 6 * twin, format="gray16le")
        container.mux(video.encode(frame) + video.encode())
    ((rgb, _),), _ = read(tmp_path / "a.mkv")
    assert np.abs(rgb.astype(int) - twin[..., None]).max() <= 1
