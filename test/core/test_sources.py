from contextlib import closing
from types import SimpleNamespace

import av
import numpy as np
import PIL.Image
import pytest

from orvos_core import OrvosError
from orvos_core.video import sources
from orvos_core.video.overlay import VideoWriter
from orvos_core.video.sources import in_real_time, open_footage

# From the epoch: two steps, a rewind, a pause, and a clock that is set forward.
ROUGH_STAMPS = [1.7e9 + t for t in (5, 5.1, 5.2, 1, 3, 1e8, 1e8 + 0.1)]
PLAYED_AT = [0, 0.1, 0.2, 0.3, 2.3, 2.4, 2.5]


def write_video(path, stamps, size=(48, 64), fps=10):
    with closing(VideoWriter(path, fps)) as video:
        for stamp_s in stamps:
            video.write(np.full((*size, 3), (255, 0, 0), np.uint8), stamp_s)
    return str(path)


def test_a_folder_is_read_in_human_order_without_strays(tmp_path):
    for name, level in [("f10.png", 3), ("f2.PNG", 2), ("f1.bmp", 1)]:
        PIL.Image.new("L", (4, 4), level).save(tmp_path / name)
    (tmp_path / "notes.txt").write_text("stray")
    (tmp_path / "._f1.png").write_text("stray")
    frames = open_footage(str(tmp_path), 2).frames
    assert [(rgb[0, 0].tolist(), t) for rgb, t in frames] == [
        ([1] * 3, 0),
        ([2] * 3, 0.5),
        ([3] * 3, 1),
    ]


def test_a_video_keeps_uneven_stamps_and_its_colours(tmp_path):
    stamps = [0, 0.1, 0.15, 0.7]
    frames = list(open_footage(write_video(tmp_path / "a.mp4", stamps, (47, 63))).frames)
    assert [t for _, t in frames] == pytest.approx(stamps)
    assert frames[0][0][9, 9] == pytest.approx([255, 0, 0], abs=5)


def test_fps_thins_by_stamp(tmp_path):
    footage = open_footage(write_video(tmp_path / "a.mp4", [i / 10 for i in range(11)]), 2)
    assert [t for _, t in footage.frames] == pytest.approx([0, 0.5, 1])


def test_a_rotated_photo_is_read_upright(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.new("RGB", (40, 20)).save(tmp_path / "a.jpg", exif=exif)
    assert next(open_footage(str(tmp_path / "a.jpg")).frames)[0].shape == (40, 20, 3)


def test_a_sound_file_is_not_a_video(tmp_path):
    with av.open(tmp_path / "a.wav", "w") as container:
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), layout="mono")
        frame.rate = 8000
        container.mux(container.add_stream("pcm_s16le", rate=8000).encode(frame))
    with pytest.raises(OrvosError, match="has no frames"):
        open_footage(str(tmp_path / "a.wav"))


def test_a_written_video_starts_at_zero_and_plays_through_jumps(tmp_path):
    with av.open(write_video(tmp_path / "a.mp4", ROUGH_STAMPS)) as container:
        assert [frame.time for frame in container.decode()] == pytest.approx(PLAYED_AT)


def test_a_written_video_keeps_its_first_size(tmp_path):
    with closing(VideoWriter(tmp_path / "a.mp4", 10)) as video:
        for i, size in enumerate([(48, 64), (101, 33), (48, 64)]):
            video.write(np.full((*size, 3), (255, 0, 0), np.uint8), i / 10)
    frames = [rgb for rgb, _ in open_footage(str(tmp_path / "a.mp4")).frames]
    assert np.array(frames) == pytest.approx(np.full((3, 48, 64, 3), (255, 0, 0)), abs=5)


def test_real_time_keeps_its_pace_through_jumps(monkeypatch):
    slept = [7.0]
    clock = SimpleNamespace(monotonic=lambda: sum(slept), sleep=slept.append)
    monkeypatch.setattr(sources, "time", clock)
    played = [(t, sum(slept) - 7) for _, t in in_real_time([(None, t) for t in ROUGH_STAMPS], 10)]
    assert [t for t, _ in played] == ROUGH_STAMPS
    assert [at for _, at in played] == pytest.approx(PLAYED_AT, abs=1e-4)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "I;16", "CMYK"])
def test_grey_alpha_palette_and_16_bit_images_are_read_as_rgb(tmp_path, mode):
    grey, path = (
        PIL.Image.new("L", (8, 6), 100),
        tmp_path / ("a.JPG" if mode == "CMYK" else "a.PNG"),
    )
    (PIL.Image.new(mode, (8, 6), 100 * 257) if mode == "I;16" else grey.convert(mode)).save(path)
    rgb, _ = next(open_footage(str(tmp_path)).frames)
    assert rgb == pytest.approx(np.full((6, 8, 3), 100), abs=2)
