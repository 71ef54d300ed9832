"""Small fixed-size copies of parts of a picture, and their colours, to compare with others."""

import math
from functools import cache, cached_property
from typing import cast

import cv2
import numpy as np

from orvos_core.types.geometry import Box, Floats, Image, Mask
from orvos_core.video.frames import Picture

SIDE = 16
"""Cells along each side of a box's patch."""
_RIM = 4
_CHANGED_LEVELS = 24
_NOISE_LEVELS = 2
"""Of a cell. Brightening a dark patch multiplies them."""
_COLOUR_LEVELS = 32
_MASK_SAMPLES = 32
_GREYS, _HUES = 6, 12


class Patch:
    """A box of a picture in `SIDE` by `SIDE` cells, with a rim that tells how it is lit."""

    def __init__(self, picture: Picture, box: Box) -> None:
        self._rimmed = _cells(picture, box, _RIM)
        self._inside = self._rimmed[_RIM:-_RIM, _RIM:-_RIM]

    def share_changed(self, other: "Patch") -> float:
        """Of its cells, by more than a change of light explains."""
        changed = _share_changed(self._inside, other._inside, _CHANGED_LEVELS)
        return changed and min(changed, _share_changed(*self._lit_alike(other)))

    def distance(self, other: "Patch") -> float:
        """The sum of the differences in level that a change of light does not explain."""
        pairs = (self._inside, other._inside), self._lit_alike(other)[:2]
        return min(cv2.norm(own, theirs, cv2.NORM_L1) for own, theirs in pairs)

    def found_near(self, picture: Picture, near: Box) -> Box:
        """The place within one size of `near` that is most like it."""
        errors = cv2.matchTemplate(_cells(picture, near, SIDE), self._inside, cv2.TM_SQDIFF)
        x, y = cv2.minMaxLoc(errors * _distance_penalty())[2]
        return near.moved((x - SIDE) * near.width / SIDE, (y - SIDE) * near.height / SIDE)

    @cached_property
    def pattern(self) -> Floats:
        """The dot product of two is their correlation, which no light changes."""
        coarse = cv2.resize(self._inside, (SIDE // 2,) * 2, interpolation=cv2.INTER_AREA)
        levels = (coarse - np.array(cv2.mean(coarse)[:3])).astype(np.float32).ravel()
        return cast(Floats, levels / max(float(np.linalg.norm(levels)), 1))

    @cached_property
    def _sides(self) -> Floats:
        """The brightness to its left and right, row by row."""
        rows = self._rimmed[_RIM:-_RIM].astype(np.float32) @ np.ones(3, np.float32)
        return cast(Floats, np.concatenate([rows[:, :_RIM], rows[:, -_RIM:]], axis=1) + 1)

    def _lit_alike(self, other: "Patch") -> tuple[Image, Image, float]:
        """Both as bright as the brighter, and the levels that then count as a change.

        Each row has a gain of its own, as a rolling shutter turns flicker into bands.
        """
        ratios = np.sort(self._sides / other._sides)[:, _RIM - 1 : _RIM + 1]
        gains = np.sqrt(ratios[:, :1] * ratios[:, 1:])[..., None]
        own, theirs = (
            np.minimum(patch._inside * np.maximum(gain, 1), 255).astype(np.uint8)
            for patch, gain in ((self, 1 / gains), (other, gains))
        )
        gain = float(gains[SIDE // 2, 0, 0])
        return own, theirs, max(_CHANGED_LEVELS, _NOISE_LEVELS * max(gain, 1 / gain))


def _cells(picture: Picture, box: Box, rim: int) -> Image:
    """The box as `SIDE` by `SIDE` cells, with `rim` more on each side."""
    x, y = max(box.width, 1) / SIDE, max(box.height, 1) / SIDE
    level = max(int(math.log2(x * y) / 2), 0)
    x, y, box = x / 2**level, y / 2**level, box.scaled(0.5**level, 0.5**level)
    half = 0.5 ** (level + 1)
    cells = [[x, 0, box.x0 + (0.5 - rim) * x - half], [0, y, box.y0 + (0.5 - rim) * y - half]]
    cut = cv2.warpAffine(
        halved(picture, level),
        np.array(cells),
        (SIDE + 2 * rim,) * 2,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cast(Image, cut)


def _share_changed(a: Image, b: Image, levels: float) -> float:
    same = cv2.inRange(cv2.absdiff(a, b), (0,) * 3, (levels,) * 3)
    return 1 - cv2.countNonZero(same) / same.size


def colours_of(pixels: Image) -> Floats:
    """For each pixel, its share in each of a few dozen overlapping colours."""
    red, green, blue = (pixels.reshape(-1, 3) // (256 // _COLOUR_LEVELS)).astype(np.int32).T
    return _palette()[(red * _COLOUR_LEVELS + green) * _COLOUR_LEVELS + blue]


def own_colours(picture: Picture, box: Box) -> tuple[Floats, float]:
    """A unit vector of the colours in a box that its surroundings lack, and how far they do."""
    middle, around = _weights() @ colours_of(_cells(picture, box, _RIM))
    own = middle * (middle / (middle + around + 1e-6)) ** 2
    return unit_root(own), 1 - float(np.sqrt(middle) @ np.sqrt(around))


def hues(colours: Floats) -> Floats:
    """Rows of `own_colours`, whatever their brightness."""
    shares = colours**2
    greys, tinted = shares[:, :_GREYS].sum(axis=1, keepdims=True), shares[:, _GREYS:]
    return cast(Floats, np.sqrt(np.hstack([greys, tinted[:, ::2] + tinted[:, 1::2]])))


def mask_colours(rgb: Image, mask: Mask, box: Box) -> Floats:
    """A unit vector of the colours under a mask, which `box` is around."""
    stride = max(int(box.area**0.5 / _MASK_SAMPLES), 1)
    pixels, inside = rgb[box.slices][::stride, ::stride], mask[box.slices][::stride, ::stride]
    return unit_root(colours_of(pixels[inside]).sum(axis=0))


def unit_root(histogram: Floats) -> Floats:
    """The dot product of two is their Bhattacharyya coefficient."""
    return cast(Floats, np.sqrt(histogram / max(float(histogram.sum()), 1e-9)))


def halved(picture: Picture, times: int) -> Image:
    if not times:
        return picture.rgb
    return picture.shared(
        (halved, times), lambda: cast(Image, cv2.pyrDown(halved(picture, times - 1)))
    )


@cache
def _distance_penalty() -> Floats:
    steps = np.linspace(-1, 1, 2 * SIDE + 1, dtype=np.float32) ** 2
    return cast(Floats, 1 + (steps + steps[:, None]) / 2)


@cache
def _weights() -> Floats:
    """Of a rimmed patch's cells: for the middle of its box, and for the rim."""
    steps = (np.arange(SIDE + 2 * _RIM) + 0.5 - _RIM) / (SIDE / 2) - 1
    x, y = np.meshgrid(steps, steps)
    weights = np.stack([(1.1 - x**2 - y**2).clip(0), np.maximum(abs(x), abs(y)) > 1.1])
    return np.asarray(weights.reshape(2, -1) / weights.sum(axis=(1, 2))[:, None], np.float32)


@cache
def _palette() -> Floats:
    """Hue and saturation are taken against brightness, so that a shadow changes little."""
    levels = (np.arange(_COLOUR_LEVELS, dtype=np.float32) + 0.5) / _COLOUR_LEVELS
    red, green, blue = (axis.ravel() for axis in np.meshgrid(*[levels] * 3, indexing="ij"))
    value = np.maximum.reduce([red, green, blue])
    chroma = np.stack([red - (green + blue) / 2, 0.87 * (green - blue)], 1) / (value[:, None] + 0.1)
    colours = np.column_stack([chroma, 0.8 * np.sqrt(value)])
    turns = np.linspace(0, 2 * np.pi, _HUES, endpoint=False)
    centres = [(0, 0, 0.8 * grey) for grey in np.linspace(0.2, 1, _GREYS)] + [
        (saturation * np.cos(turn), saturation * np.sin(turn), 0.8 * light)
        for turn in turns
        for saturation in (0.25, 0.55)
        for light in (0.5, 0.85)
    ]
    near = np.exp(-((colours[:, None] - np.array(centres, np.float32)) ** 2).sum(axis=2) / 0.015)
    return np.asarray(near / near.sum(axis=1, keepdims=True), np.float32)
