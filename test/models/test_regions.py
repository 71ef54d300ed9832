import cv2
import numpy as np
import pytest

from orvos_core import Camera
from orvos_core.perception.regions import find_region
from orvos_core.types.geometry import Box, mask_iou
from orvos_core.video.depth import Depth, Intrinsics
from orvos_core.video.frames import Picture
from test.photos import cups_on_gravel

LUNCH_BOX = Box(335, 140, 545, 265)
ON_TABLE, ON_FLOOR, ON_LUNCH_BOX = (307, 336), (408, 128), (187, 446)


@pytest.fixture(scope="module")
def region(segmenter):
    models = segmenter.models.reasoner.models

    def find(picture, surface, free=False, depth=None):
        networks = models.open_vocab, models.encoder, models.sam
        return find_region(picture, surface, [LUNCH_BOX], free, depth, *networks)

    return find


@pytest.fixture(scope="module")
def room(data):
    return Picture(cv2.imread(str(data / "robot/rgbd/000005-color.png"), cv2.IMREAD_COLOR_RGB))


@pytest.mark.parametrize("with_depth", [False, True])
def test_it_tells_the_table_from_the_floor(region, room, data, with_depth):
    millimetres = cv2.imread(str(data / "robot/rgbd/000005-depth.png"), cv2.IMREAD_UNCHANGED)
    depth = Depth(millimetres / np.float32(1000), Intrinsics(613, 613, 323, 248))
    for surface, own in (("table top", ON_TABLE), ("floor", ON_FLOOR)):
        found = region(room, surface, depth=depth if with_depth else None)
        assert found.score > 0.5
        assert [p for p in (ON_TABLE, ON_FLOOR, ON_LUNCH_BOX) if found.mask[p]] == [own]


def test_free_space_keeps_a_margin(region, room):
    table, free = (region(room, "table", free).mask for free in (False, True))
    without_specks = cv2.morphologyEx(table.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7)))
    assert cv2.distanceTransform(without_specks, cv2.DIST_L2, 3)[free].min() > 5


def test_a_surface_that_is_not_in_view_is_not_found(region, room):
    assert region(room, "sky") is None
    assert region(Picture(np.zeros((480, 640, 3), np.uint8)), "floor") is None


def test_a_region_is_followed_from_its_mask(segmenter, region, room):
    sam, camera, mask = segmenter.models.sam, Camera(), region(room, "floor").mask
    _, memory = sam.start(camera.observe(room.rgb, 0), Box.around(mask), mask)
    moved = sam.follow(camera.observe(np.roll(room.rgb, 8, axis=1), 1), memory)
    assert mask_iou(moved.mask, np.roll(mask, 8, axis=1)) > 0.85


def test_a_tiny_object_is_followed_in_a_window(segmenter):
    sam, camera = segmenter.models.sam, Camera()
    ground = cv2.resize(cups_on_gravel(), (1920, 1080))
    first, second = (
        camera.observe(cv2.circle(ground.copy(), (x, 800), 7, (240, 220, 40), cv2.FILLED), x)
        for x in (1500, 1530)
    )
    _, memory = sam.start(first, Box(1493, 793, 1508, 808))
    prediction = sam.follow(second, memory)
    assert prediction.window.width < 500
    assert mask_iou(prediction.mask, second.rgb[..., 0] != second.rgb[..., 2]) > 0.7
