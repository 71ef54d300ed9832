import numpy as np
import pytest

from orvos_core.perception.planes import plane_offsets
from orvos_core.perception.surfaces import surface_named
from orvos_core.video.depth import Depth, Intrinsics

LENS = Intrinsics(100, 100, 40, 30)
EVERYWHERE = np.ones((60, 80), bool)


@pytest.mark.parametrize("name", ["table top", "tabletop", "Table surface", "desk"])
def test_a_surface_has_many_names(name):
    assert surface_named(name) == surface_named("table")


@pytest.mark.parametrize("name", ["ground", "wooden floor", "wall", "conveyor belt"])
def test_a_surface_is_not_its_own_rival(name):
    surface = surface_named(name)
    assert f"a {name}" in surface.names
    assert not set(surface.names) & set(surface.rivals)


def test_what_stands_on_a_plane_is_above_it():
    metres = np.tile(1 / np.linspace(0.8, 1.4, 60, dtype=np.float32)[:, None], 80)
    metres[20:30, 20:30] -= 0.15
    metres[0, 0] = 0
    offsets = plane_offsets(EVERYWHERE, Depth(metres, LENS))
    assert offsets[20:30, 20:30].min() > 2
    assert np.abs(offsets[30:]).max() < 0.1
    assert np.isnan(offsets[0, 0])


@pytest.mark.parametrize("farthest", [0, 2])
def test_holes_and_clutter_have_no_plane(farthest):
    metres = np.random.default_rng(0).uniform(0, farthest, (60, 80)).astype(np.float32)
    assert plane_offsets(EVERYWHERE, Depth(metres, LENS)) is None
