"""Moves a clip about in the picture, so that a thing is learnt by its look and not by its place.

The frozen encoders' features are rolled, and not the pixels, so that their cache still serves.
"""

import random
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from orvos_core.paper.network import Encoded
from orvos_core.query.parsing import parse
from orvos_core.query.program import Count, Describe, walk
from orvos_core.types.errors import UnsupportedQueryError

Shift = tuple[float, float]
"""Down and to the right, as shares of the picture. What leaves one side comes in at the other."""


def drawn(rng: random.Random, query: str, most: float) -> Shift:
    if not (most and _holds_anywhere(query)):
        return 0, 0
    return rng.uniform(-most, most), rng.uniform(-most, most)


@lru_cache(1 << 16)
def _holds_anywhere(query: str) -> bool:
    try:
        nodes = walk(parse(query).target)
    except UnsupportedQueryError:
        return False
    return all(isinstance(n, Count) or (isinstance(n, Describe) and not n.details) for n in nodes)


def rolled(maps: Tensor, shifts: Sequence[Shift], cells: int) -> Tensor:
    """Each row by its shift, in whole steps of a grid with `cells` a side."""

    def steps(shift: Shift) -> list[int]:
        sides = maps.shape[-2:]
        return [
            round(round(s * cells) * side / cells) for s, side in zip(shift, sides, strict=True)
        ]

    return torch.stack([m.roll(steps(s), (-2, -1)) for m, s in zip(maps, shifts, strict=True)])


def shifted(frame: Encoded, shifts: Sequence[Shift]) -> Encoded:
    if not any(map(any, shifts)):
        return frame
    return Encoded(*(rolled(part, shifts, frame.coarse.shape[-1]) for part in frame))
