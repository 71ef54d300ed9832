import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from orvos_core.paper.network import Encoded
from orvos_core.tools.training.shifts import drawn, rolled, shifted

SHARES = st.floats(-0.5, 0.5)


@given(SHARES, SHARES)
def test_a_mask_stays_on_its_features(down, right):
    coarse = torch.arange(2 * 49.0).reshape(2, 1, 7, 7)

    def finer(maps, times):
        return maps.repeat_interleave(times, -1).repeat_interleave(times, -2)

    shifts = [(down, right), (0, 0)]
    frame = shifted(Encoded(coarse[:, None], coarse, finer(coarse, 4), finer(coarse, 2)), shifts)
    assert frame.coarse[0, 0, round(7 * down), round(7 * right)] == 0
    assert frame.coarse[1].equal(coarse[1])
    assert frame.fine.equal(finer(frame.coarse, 2))
    assert frame.finest[:, 0].equal(rolled(finer(coarse, 4)[:, 0], shifts, 7))
    assert frame.finest.equal(finer(frame.coarse, 4))


@pytest.mark.parametrize(
    ("query", "moves"),
    [
        *((query, True) for query in ("the blue block", "all the cups", "pick up the towel")),
        *((query, False) for query in ("the cup on the left", "the cup left of the bowl")),
        *((query, False) for query in ("whoever is moving", "the top one", "die rote Tasse")),
    ],
)
def test_only_what_is_true_anywhere_is_shifted(query, moves):
    assert any(drawn(random.Random(0), query, 0.25)) == moves
