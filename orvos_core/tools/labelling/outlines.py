"""Masks that are small enough to keep one for every object and frame of a clip."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pycocotools.mask

from orvos_core.datasets import rle
from orvos_core.types.geometry import Box, Mask


@dataclass(frozen=True, eq=False)
class Outline:
    runs: Any
    box: Box
    area: int

    @classmethod
    def of(cls, mask: Mask) -> "Outline":
        runs = pycocotools.mask.encode(np.asfortranarray(mask.view(np.uint8)))
        return cls(runs, Box.around(mask), int(np.count_nonzero(mask)))

    @property
    def mask(self) -> Mask:
        return rle.decode(self.runs, tuple(self.runs["size"]), "an outline")

    def overlaps(self, other: "Outline") -> tuple[float, float]:
        """Their intersection over their union, and over the smaller."""
        both = pycocotools.mask.area(pycocotools.mask.merge([self.runs, other.runs], True))
        return both / (self.area + other.area - both), both / min(self.area, other.area)


def union(outlines: Iterable[Outline], shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape[:2], bool)
    for outline in outlines:
        mask |= outline.mask
    return mask
