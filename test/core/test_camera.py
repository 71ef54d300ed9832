import numpy as np
import pytest
from skimage import data

from orvos_core import BadFrameError
from orvos_core.camera import Camera
from test.fakes import scene


def observe(*images):
    camera = Camera()
    return [camera.observe(image, i / 10) for i, image in enumerate(images)]


def test_a_pan_or_an_exposure_change_is_not_a_cut():
    photo = data.coffee()
    frames = observe(photo[:, :400], photo[:, 40:440], photo[:, 40:440] // 2)
    assert len({frame.shot for frame in frames}) == 1


def test_another_scene_is_a_cut_in_the_same_take():
    first, second, white = observe(
        data.coffee()[:300, :400], data.chelsea()[:, :400], np.full((300, 400, 3), 255, np.uint8)
    )
    assert len({first.shot, second.shot, white.shot}) == 3
    assert first.take is second.take is white.take
    assert second.context == ()


def test_time_advances_when_stamps_do_not():
    camera = Camera()
    assert [camera.observe(scene(), 0).time_s for _ in range(3)] == pytest.approx(
        [0, 1 / 30, 2 / 30]
    )
    camera = Camera(iter([100, 102]).__next__)
    assert [camera.observe(scene(), 0).time_s for _ in range(2)] == [0, 2]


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
        (np.broadcast_to(np.uint8(0), (9000, 9000, 3)), 0, "limit"),
        (np.zeros((4, 4, 3), np.uint8), float("nan"), "stamp"),
    ],
)
def test_bad_input_is_named(image, stamp_s, cause):
    with pytest.raises(BadFrameError, match=cause):
        Camera().observe(image, stamp_s)
