import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.fakes import scene
from orvos_core.perception.colours import COLOURS, colour_shares
from orvos_core.perception.tiles import TileScan, spots, tiles_of
from orvos_core.types.geometry import Box, bounds


@given(st.integers(1000, 9000), st.integers(1, 9000))
def test_a_few_tiles_cover_any_frame(width, height):
    view = Box(0, 0, width, height)
    tiles = tiles_of(view)
    assert len(tiles) <= 16
    assert all(tile.share_inside(view) == 1 for tile in tiles)
    for x in np.linspace(0, width, 9):
        for y in np.linspace(0, height, 9):
            assert any(t.x0 <= x <= t.x1 and t.y0 <= y <= t.y1 for t in tiles)


@pytest.mark.parametrize(("colour", "x"), [("red", 300), ("blue", 1500)])
def test_the_first_spot_has_the_colour_that_is_named(colour, x):
    rgb = scene((1920, 1080))
    cv2.circle(rgb, (300, 500), 7, (220, 20, 20), cv2.FILLED)
    cv2.circle(rgb, (1500, 500), 7, (20, 60, 220), cv2.FILLED)
    assert spots(rgb, [COLOURS.index(colour)])[0].centre == pytest.approx((x, 500), abs=4)


def test_only_a_shots_first_search_looks_everywhere():
    scan, rgb, shot = TileScan(), scene((1920, 1080)), object()
    assert scan.held(shot) == scan.next(scene((640, 480)), [], 0) == []
    everywhere = scan.next(rgb, [], 0)
    later = [scan.next(rgb, [], 1 + step / 4) for step in range(4 * len(everywhere))]
    assert [len(windows) for windows in later[:5]] == [1, 0, 0, 0, 1]
    assert sorted(window for windows in later for window in windows) == sorted(everywhere)
    scan.hold(bounds(rgb), [Box(900, 500, 914, 514), Box(0, 0, 400, 400)])
    assert [window.centre for window in scan.held(shot)] == [(907, 507)]
    assert scan.held(object()) == []
    assert scan.next(rgb, [], 0) == everywhere


@pytest.mark.parametrize(
    ("pixel", "names"),
    [
        ((200, 20, 20), {"red"}),
        ((230, 210, 40), {"yellow"}),
        ((20, 160, 160), {"green", "blue"}),
        ((100, 60, 20), {"brown"}),
        ((10, 10, 14), {"black"}),
        ((245, 245, 240), {"white"}),
    ],
)
def test_colour_names(pixel, names):
    shares = colour_shares(np.full((4, 3), pixel, np.uint8))
    assert {name for name, share in zip(COLOURS, shares, strict=True) if share > 0.5} == names
