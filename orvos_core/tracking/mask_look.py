"""Tells whether a frame's pixels still show an object: by its edges, or by its colours."""

import math
from functools import cached_property
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from orvos_core.types.geometry import Box, Floats, Image, Mask, bounds
from orvos_core.video.frames import Frame
from orvos_core.video.patches import colours_of

_CELLS = 24
"""Along the side of a square of the box's area."""
_MIN_CELLS = 6
_RIM, _SLACK = 3, 3
"""Cells around the box that count as its surroundings, and by which it may be misplaced."""
_COLOUR_SAMPLES = 16
_MIN_DETAIL_PX = 32
_SAME_EDGES = 0.6
_SIDE_SHARE, _MIN_SIDE_ENERGY, _SAME_SIDE = 0.4, 0.15, 0.85
_PLAIN_CONTRAST = 0.6
"""Of the mean edge along the outline."""
_FADED = 0.4
_DISTINCT_COLOURS = 0.5
_ALL_COLOURS, _KEPT_COLOURS, _LOST_COLOURS = 0.9, 0.6, 0.1


class MaskEvidence(NamedTuple):
    edges: float
    """How well its edges fit, from 0 to 1."""
    strength: float
    """Of the edges that are there now, against its own."""
    colours: float | None
    """The share of its own colours that is left. None if they were those of its surroundings."""

    @property
    def confirms(self) -> bool:
        has_colours = (self.colours or 0) >= (_ALL_COLOURS if self.has_faded else _KEPT_COLOURS)
        return has_colours or (self.edges >= _SAME_EDGES and not self.has_lost_colours)

    @property
    def has_faded(self) -> bool:
        return self.strength < _FADED

    @property
    def has_lost_colours(self) -> bool:
        return self.colours is not None and self.colours < _LOST_COLOURS


class Edges:
    """An object's edges on one frame, which outlast a change of light."""

    def __init__(self, frame: Frame, mask: Mask, box: Box) -> None:
        cell = max(box.area**0.5 / _CELLS, 1)
        self._size = [max(round(n / cell), _MIN_CELLS) for n in (box.width, box.height)]
        own = mask[box.slices].view(np.uint8) * np.uint8(255)
        share = np.pad(cv2.resize(own, self._size, interpolation=cv2.INTER_AREA), _RIM)
        near = cv2.dilate(share, np.ones((3, 3), np.uint8))
        self._near = (near > near.max() // 2).view(np.uint8)
        self._edges = self._edges_in(frame, box, _RIM) * self._near[..., None]
        self._norm, self._brightness = cv2.norm(self._edges), _brightness(frame)
        normals = _gradients(share)
        lengths = np.hypot(normals[..., 0], normals[..., 1])
        self._rim = lengths > lengths.max() / 2
        self._normals = normals / np.maximum(lengths, 1)[..., None]
        usual = np.hypot(*self._edges[self._rim].T).mean() if self._rim.any() else 0
        contrast = self._contrast_in(self._edges)
        self._contrast = contrast if abs(contrast) > _PLAIN_CONTRAST * usual else 0

    def fit(self, frame: Frame, box: Box) -> tuple[float, float]:
        """How well the edges in the box fit these, and how strong they are against them."""
        if not self._norm:
            return 0, 1
        edges = self._edges_in(frame, box, _RIM + _SLACK)
        _, best, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(edges, self._edges, cv2.TM_CCORR))
        rows, columns = self._near.shape
        found = edges[y : y + rows, x : x + columns]
        norm = cv2.norm(found, cv2.NORM_L2, self._near)
        gain = min(_brightness(frame) / self._brightness, 1)
        fit = best / (self._norm * max(norm, _FADED * gain * self._norm))
        return min(fit, 2 * self._contrast_kept(found) / gain), norm / (gain * self._norm)

    def has_a_side_in(self, frame: Frame, box: Box) -> bool:
        """Whether one side of it is just as it was, as when the rest is hidden."""
        found = self._edges_in(frame, box, _RIM) * self._near[..., None]
        y, x = (round(_SIDE_SHARE * cells) for cells in self._near.shape)
        for side in (np.s_[:y, :], np.s_[-y:, :], np.s_[:, :x], np.s_[:, -x:]):
            own, other = self._edges[side], found[side]
            norm = cv2.norm(own)
            is_telling = norm**2 > _MIN_SIDE_ENERGY * self._norm**2
            is_same = is_telling and (own * other).sum() > _SAME_SIDE * norm * cv2.norm(other)
            if is_same and self._contrast_kept(found, side) > _FADED:
                return True
        return False

    def _contrast_kept(self, edges: Floats, part: tuple[slice, ...] = ()) -> float:
        """1 if it had no plain contrast. What shows through a clear object outlasts it."""
        return self._contrast_in(edges, part) / self._contrast if self._contrast else 1

    def _contrast_in(self, edges: Floats, part: tuple[slice, ...] = ()) -> float:
        """How much brighter it is than its surroundings, along most of its outline."""
        rim = self._rim[part]
        across = (edges[part][rim] * self._normals[part][rim]).sum(axis=1)
        return float(np.median(across)) if across.size else 0

    def _edges_in(self, frame: Frame, box: Box, rim: int) -> Floats:
        """Four samples to a cell, from the thumbnail if that is fine enough."""
        image, (columns, rows) = frame.thumbnail.grey, self._size
        small = box.scaled(image.shape[1] / frame.shape[1], image.shape[0] / frame.shape[0])
        image, box = (image, small) if small.area > 2 * columns * rows else (frame.rgb, box)
        x, y = box.width / columns / 2, box.height / rows / 2
        start = 0.5 - 2 * rim
        halves = np.array([[x, 0, box.x0 + start * x - 0.5], [0, y, box.y0 + start * y - 0.5]])
        size = columns + 2 * rim, rows + 2 * rim
        fine = cv2.warpAffine(
            image,
            halves,
            (2 * size[0], 2 * size[1]),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        cells = cv2.resize(fine, size, interpolation=cv2.INTER_AREA)
        grey = cells if cells.ndim == 2 else cv2.cvtColor(cells, cv2.COLOR_RGB2GRAY)
        return _gradients(grey)


class MaskLook:
    """An object's edges on one frame, and its colours, which outlast a change of shape."""

    def __init__(self, frame: Frame, mask: Mask, box: Box) -> None:
        self.outline, self._brightness = Edges(frame, mask, box), _brightness(frame)
        margin = _RIM * max(box.area**0.5 / _CELLS, 1)
        wider = box.padded(margin, margin).intersect(bounds(mask)).slices
        self._own = _colours(_samples(frame.rgb[box.slices], mask[box.slices]))
        self._around = _colours(_samples(frame.rgb[wider], ~mask[wider]))

    def evidence(self, frame: Frame, mask: Mask, box: Box) -> MaskEvidence:
        """For its being under `mask`, which `box` is around."""
        return MaskEvidence(*self.outline.fit(frame, box), self._colours_kept(frame, mask, box))

    @cached_property
    def _ownness(self) -> Floats:
        return cast(Floats, (self._own - self._around) / (self._own + self._around + 1e-3))

    def _colours_kept(self, frame: Frame, mask: Mask, box: Box) -> float | None:
        if (distinction := (self._own - self._around) @ self._ownness) < _DISTINCT_COLOURS:
            return None
        lit = [_samples(frame.rgb[box.slices], mask[box.slices])]
        if abs((gain := self._brightness / _brightness(frame)) - 1) > 0.1:
            lit.append(cast(Image, cv2.convertScaleAbs(lit[0], alpha=gain)))
        kept = max(float((_colours(pixels) - self._around) @ self._ownness) for pixels in lit)
        return float(kept / distinction)


def detail(image: Image, inside: Mask | None = None) -> float:
    """The mean size of the Laplacian, over a mask without its outline. NaN if little is left."""
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    sizes = cv2.convertScaleAbs(cv2.Laplacian(grey, cv2.CV_16S))
    if inside is None:
        return cv2.mean(sizes)[0]
    core = cv2.erode(inside.astype(np.uint8), np.ones((5, 5), np.uint8), borderValue=0)
    return cv2.mean(sizes, core)[0] if np.count_nonzero(core) >= _MIN_DETAIL_PX else math.nan


def _gradients(grey: Any) -> Floats:
    return cast(Floats, cv2.merge([cv2.Sobel(grey, cv2.CV_32F, n, 1 - n) for n in (0, 1)]))


def _samples(rgb: Image, inside: Mask) -> Image:
    stride = max(int(inside.size**0.5 / _COLOUR_SAMPLES), 1)
    while stride > 1 and np.count_nonzero(inside[::stride, ::stride]) < 4 * _COLOUR_SAMPLES:
        stride //= 2
    return rgb[::stride, ::stride][inside[::stride, ::stride]]


def _colours(pixels: Image) -> Floats:
    return cast(Floats, colours_of(pixels).sum(axis=0) / max(len(pixels), 1))


def _brightness(frame: Frame) -> float:
    return cv2.mean(frame.thumbnail.grey[::4])[0] + 1
