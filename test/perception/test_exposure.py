import cv2
import numpy as np
import pytest
from skimage import data

from orvos_core.perception.exposure import enhance


def as_rgb(grey):
    return np.repeat(grey.clip(0, 255).astype(np.uint8)[..., None], 3, axis=2)


@pytest.mark.parametrize("photo", [data.coffee(), as_rgb(data.camera()), as_rgb(data.gravel())])
def test_an_ordinary_photo_is_left_alone(photo):
    assert enhance(photo) is photo


@pytest.mark.parametrize("level", [0, 3, 255])
@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 300, 3), (480, 640, 3)])
def test_a_blank_frame_is_left_alone(level, shape):
    blank = np.full(shape, level, np.uint8)
    assert enhance(blank) is blank


def test_a_covered_lens_does_not_turn_into_noise():
    noise = np.random.default_rng(0).normal(3, 1.5, (480, 640, 3)).clip(0).astype(np.uint8)
    assert enhance(noise) is noise


def test_a_dark_photo_gets_its_colours_back():
    photo = data.coffee()
    assert np.abs(enhance(photo // 8).astype(int) - photo).mean() < 20


def test_projected_dots_are_removed():
    scene = data.camera() / 2
    dots = (np.random.default_rng(0).random(scene.shape) < 0.012).astype(np.float32)
    dotted = as_rgb(scene + 1000 * cv2.GaussianBlur(dots, (0, 0), 1.1))
    before, after = (
        np.corrcoef(seen[..., 0].flat, scene.flat)[0, 1] for seen in (dotted, enhance(dotted))
    )
    assert before < 0.85
    assert after > 0.95
