import cv2
import pytest
import skimage.data

from orvos_core.perception.parts import find_parts
from orvos_core.types.geometry import Box
from orvos_core.video.frames import Picture

MOTORCYCLE = Picture(skimage.data.stereo_motorcycle()[0])


@pytest.fixture(scope="module")
def parts_of(segmenter):
    models = segmenter.models.reasoner.models

    def find(*what):
        found = find_parts(*what, models.open_vocab, models.encoder, models.sam)
        return [part for part in found if part.score > 0.5]

    return find


def test_it_finds_each_wheel(parts_of):
    wheels = parts_of(MOTORCYCLE, Box(115, 75, 690, 450), "motorcycle", "wheel")
    left, right = sorted(wheel.box.centre[0] for wheel in wheels)
    assert left < 300
    assert right > 500
    assert all(wheel.mask.shape == MOTORCYCLE.shape for wheel in wheels)


def test_a_mug_has_a_handle_and_a_beaker_has_none(parts_of, data):
    desk = Picture(cv2.imread(str(data / "cases/stills/desk.jpg"), cv2.IMREAD_COLOR_RGB))
    (handle,) = parts_of(desk, Box(190, 86, 270, 184), "mug", "handle")
    assert handle.mask[127, 259]
    assert not handle.mask[144, 211]
    assert not parts_of(desk, Box(332, 62, 376, 122), "cup", "handle")


@pytest.mark.parametrize("box", [Box(5, 5, 8, 8), Box(900, 900, 990, 990)])
def test_an_object_that_cannot_be_seen_has_no_parts(parts_of, box):
    assert not parts_of(MOTORCYCLE, box, "mug", "handle")
