import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from skimage import data

from harness.fakes import scene
from orvos_core import BadFrameError, Camera
from orvos_core.engine.backlog import Backlog
from orvos_core.video.frames import FrameSource


def observe(*images):
    camera = Camera()
    return [camera.observe(image, i / 10) for i, image in enumerate(images)]


def test_a_pan_or_an_exposure_change_is_not_a_cut():
    photo = data.coffee()
    frames = observe(photo[:, :400], photo[:, 40:440], photo[:, 40:440] // 2)
    assert len({frame.shot_id for frame in frames}) == 1


def test_another_scene_is_a_cut_in_the_same_sequence():
    first, second, white = observe(
        data.coffee()[:300, :400], data.chelsea()[:, :400], np.full((300, 400, 3), 255, np.uint8)
    )
    assert len({first.shot_id, second.shot_id, white.shot_id}) == 3
    assert first.sequence_id is second.sequence_id is white.sequence_id
    assert second.flow is None


def noisy(rgb, seed):
    return (rgb + np.random.default_rng(seed).normal(0, 4, rgb.shape)).clip(0, 255).astype(np.uint8)


def test_noise_keeps_the_scene_for_a_while():
    camera = Camera()
    first, *same, old = (camera.observe(noisy(data.coffee(), t), t) for t in (0, 1, 29, 31))
    assert all(frame.keyframe is first.picture for frame in same)
    assert old.keyframe is old.picture


@pytest.mark.parametrize("change", ["a speck", "a hue", "a creep", "a shade in the dark"])
def test_any_change_beyond_noise_is_a_new_scene(change):
    before = scene((640, 480), red=(100, 100, 140, 140))
    after = [before.copy()]
    if change == "a speck":
        after[0][400:406, 400:406] = 255 * (before[403, 403] < 128)
    elif change == "a hue":
        after[0][100:140, 100:140] = (0, 130, 0)  # The same grey.
    elif change == "a creep":
        after = [np.clip(before + np.int16(n), 0, 255).astype(np.uint8) for n in range(0, 18, 2)]
    else:
        before, after[0] = before // 16, after[0] // 16
        after[0][300:340, 300:340] += 5
    first, *_, last = observe(before, *after)
    assert last.keyframe is not first.keyframe


def test_shared_work_is_done_once_though_threads_ask_together():
    (frame,), calls = observe(scene()), []

    def ask(_):
        return frame.picture.shared("key", lambda: calls.append(time.sleep(0.05)) or len(calls))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [1] * 4


def test_time_advances_when_stamps_do_not():
    camera = Camera()
    assert [camera.observe(scene(), 0).time_s for _ in range(3)] == pytest.approx(
        [0, 1 / 30, 2 / 30]
    )
    source = FrameSource(iter([100, 102]).__next__)
    assert [source.observe(scene(), 0).time_s for _ in range(2)] == [0, 2]


def test_a_frame_keeps_its_pixels_when_the_buffer_is_reused():
    buffer = scene()
    frame = Camera().observe(buffer, 0)
    buffer[:] = 0
    assert np.array_equal(frame.rgb, scene())


@pytest.mark.parametrize("shape", [(1, 1), (4, 5), (2000, 3), (3, 2000)])
def test_any_shape_is_a_frame(shape):
    image = np.random.default_rng(0).integers(0, 255, (*shape, 3), np.uint8)
    assert observe(image, image)[1].shape == shape


@pytest.mark.parametrize(
    ("image", "stamp_s", "cause"),
    [
        (None, 0, "NoneType"),
        (np.zeros((4, 4), np.uint8), 0, "HxWx3"),
        (np.zeros((4, 4, 3), np.float32), 0, "float32"),
        (np.zeros((0, 4, 3), np.uint8), 0, "HxWx3"),
        (np.broadcast_to(np.uint8(0), (16000, 16000, 3)), 0, "limit"),
        (np.zeros((4, 4, 3), np.uint8), float("nan"), "stamp"),
    ],
)
def test_bad_input_is_named(image, stamp_s, cause):
    with pytest.raises(BadFrameError, match=cause):
        Camera().observe(image, stamp_s)


@pytest.mark.parametrize(("size", "held"), [((640, 480), 12), ((1920, 1080), 5), ((3840, 2160), 2)])
def test_fewer_large_frames_are_held(size, held):
    camera, backlog = Camera(), Backlog()
    for t in range(14):
        backlog.add(camera.observe(np.zeros((*size[::-1], 3), np.uint8), t / 30))
    assert len(backlog.recent) == held
