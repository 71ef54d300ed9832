"""Which object a box or a point meant, on this image or an earlier one."""

from types import SimpleNamespace

import numpy as np
import pytest

from harness.sprites import BLUE, GREEN, Sprite, Stage
from orvos_core.query.program import Pick
from orvos_core.reasoners.select.pointing import NotThereError, pointed_at
from orvos_core.types.geometry import Box

CUP, TRAY, KEY = Box(40, 40, 80, 80), Box(150, 130, 270, 210), Box(30, 170, 70, 210)


@pytest.fixture(scope="module")
def stage():
    """From 0.25 s on, two cups and a key that no detector sees go right, 8 pixels a step."""
    stage = Stage(
        cup=Sprite("cup", CUP),
        twin=Sprite("cup", CUP.moved(-48, 0)),
        tray=Sprite("tray", TRAY, BLUE),
        lemon=Sprite("lemon", (190, 150, 220, 180), GREEN),
        book=Sprite("book", (250, 20, 290, 60), BLUE),
        key=Sprite("key", KEY, GREEN, is_detected=False),
        pen=Sprite("pen", (100, 95, 130, 125), (255, 255, 255), is_detected=False),
    ).play(2)
    del stage.sprites["book"], stage.sprites["pen"]
    return stage.play(1, key=(8, 0)).play(6, cup=(8, 0), twin=(8, 0))


def point(stage, outlined=None, **pick):
    """Each outline fills its box, unless `outlined` is what all of them fill."""

    def outline(box):
        mask = np.zeros(stage.frame.shape, bool)
        mask[(outlined or box).slices] = True
        return mask

    def outlines_at(picture, x, y):
        return [(outline(stage.scene.view), 0.95), (outline(Box(x, y, x, y).padded(9, 9)), 0.8)]

    models = SimpleNamespace(sam=SimpleNamespace(outlines_at=outlines_at))
    seen = SimpleNamespace(outline=outline, picture=None, models=models)
    return pointed_at(Pick(**pick), stage.scene, stage.frame, seen)


@pytest.mark.parametrize("place", [{"box": CUP.padded(3, 3)}, {"point": CUP.centre}])
def test_a_place_means_what_was_there_at_its_stamp(stage, place):
    assert point(stage, **place, stamp_s=0.3) is stage["cup"]
    assert point(stage, **place) is stage["twin"]


def test_a_point_means_the_smallest_object_whose_outline_holds_it(stage):
    assert point(stage, point=(200, 160)) is stage["lemon"]
    assert point(stage, point=(160, 200)) is stage["tray"]
    assert isinstance(point(stage, outlined=CUP, point=(200, 160)), Box)


@pytest.mark.parametrize("place", [{"box": (250, 20, 290, 60)}, {"point": (270, 40)}])
def test_what_has_gone_is_still_what_was_meant(stage, place):
    assert point(stage, **place, stamp_s=0) is stage["book"] in stage.scene.gone


def test_what_the_scene_has_no_object_for_is_carried_to_where_it_is_now(stage):
    assert point(stage, box=KEY, stamp_s=0) == pytest.approx(KEY.moved(8, 0), abs=2)
    assert point(stage, point=(50, 190), stamp_s=0) == pytest.approx((49, 181, 67, 199), abs=2)


@pytest.mark.parametrize(
    ("pick", "reason"),
    [
        ({"point": (60, 60), "stamp_s": -5}, "not among the recent images, 0.00 to 2.00"),
        ({"point": (60, 60), "stamp_s": 50}, "not among the recent images"),
        ({"point": (400, 60)}, "outside the 320x240 image"),
        ({"box": (-50, -50, -10, -10)}, "outside the 320x240 image"),
        ({"box": (100, 95, 130, 125), "stamp_s": 0}, "has gone"),
    ],
)
def test_a_place_that_means_nothing_says_why(stage, pick, reason):
    with pytest.raises(NotThereError, match=reason):
        point(stage, **pick)
