"""Moves a tracked mask with its object until the next one comes.

The camera's coarse flow moves a small patch around the object as one rigid shape. A finer flow
inside the patch then bends the outline, and the object's colours pull it back to its edges.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from orvos_core.tracking.presence import Presence
from orvos_core.types.geometry import Box, Floats, Image, Mask, bounds
from orvos_core.types.result import Instance
from orvos_core.video.flow import QUICK, Flow, dense_flow, pulled_back
from orvos_core.video.frames import Frame, noise_level

_PATCH_SIDE_PX = 112
_MIN_PATCH_SIDE_PX = 32
_FINEST_CELL_PX = 0.75
_MARGIN = 0.2
_MIN_MARGIN_PX = 8
_POINTS = 64
_MIN_POINTS = 3
_MAX_ZOOM = 2.0
_MIN_KEPT_SHARE = 0.6
_COLOUR_LEVELS = 16
_LAG_GAIN = 0.5
_MAX_COLOUR_ODDS = 4
_COLOUR_PULL = 0.75
"""Cells by which a unit of log odds moves the outline."""


class _Patch(NamedTuple):
    to_frame: Floats
    """A 3x3 matrix from cells to pixels."""
    size: tuple[int, int]

    @classmethod
    def around(cls, box: Box, side: float) -> "_Patch":
        margin = _MARGIN * box.area**0.5 + _MIN_MARGIN_PX
        box = box.padded(margin, margin)
        cell = max(box.area**0.5 / side, _FINEST_CELL_PX)
        width, height = (max(round(n / cell), _MIN_PATCH_SIDE_PX) for n in (box.width, box.height))
        x, y = box.centre[0] - cell * width / 2, box.centre[1] - cell * height / 2
        return cls(np.array([[cell, 0, x], [0, cell, y], [0, 0, 1]]), (width, height))

    def shifted(self, cells: Floats) -> "_Patch":
        return self._replace(
            to_frame=self.to_frame @ [[1, 0, cells[0]], [0, 1, cells[1]], [0, 0, 1]]
        )

    def cut(self, image: Image) -> Image:
        """Four samples to a cell, so that fine texture does not alias."""
        halves = self.to_frame[:2] @ [[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]]
        fine = cv2.warpAffine(
            image,
            halves,
            (2 * self.size[0], 2 * self.size[1]),
            flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return cast(Image, cv2.resize(fine, self.size, interpolation=cv2.INTER_AREA))

    def pixels(self, cells: NDArray[Any]) -> Floats:
        return np.asarray(cells @ self.to_frame[:2, :2].T + self.to_frame[:2, 2], np.float32)

    def paste(self, depth: Floats, frame: Frame) -> tuple[Mask, Box]:
        """The mask, and the part of the frame that was written to."""
        mask = np.zeros(frame.shape, bool)
        corners = self.pixels(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * self.size)
        reach = Box(*np.floor(corners.min(axis=0)), *np.ceil(corners.max(axis=0)))
        if (window := reach.intersect(bounds(mask))).area:
            to_window = self.to_frame[:2] - [[0, 0, window.x0], [0, 0, window.y0]]
            levels = (128 + 32 * depth).clip(0, 255).astype(np.uint8)
            size = round(window.width), round(window.height)
            mask[window.slices] = cv2.warpAffine(levels, to_window, size) >= 128
        return mask, window


class Carried:
    def __init__(
        self, instance: Instance, frame: Frame, among: int = 1, is_checked: bool = True
    ) -> None:
        """`among` objects share the time of two: the more there are, the coarser each is.

        Unless it `is_checked`, the caller judges whether a frame shows it.
        """
        self.index = frame.index
        """Of the frame that it has been brought to."""
        self._source, self._keyframe = instance, frame.keyframe
        self._instance: Instance | None = instance
        self._presence = Presence(instance, frame) if is_checked else None
        side = _PATCH_SIDE_PX * min(math.sqrt(2 / among), 1)
        self._patch = _Patch.around(instance.box, side)
        rgb = self._patch.cut(frame.rgb)
        share = self._patch.cut(instance.mask.view(np.uint8) * np.uint8(255)) / np.float32(255)
        colours, inside = _colours(rgb), share > 0.5
        own, other = (
            np.bincount(colours[part], minlength=_COLOUR_LEVELS**3) + 1
            for part in (inside, ~inside)
        )
        odds = np.log(own / other).clip(-_MAX_COLOUR_ODDS, _MAX_COLOUR_ODDS)
        self._pulls = (_COLOUR_PULL * odds).astype(np.float32)
        self._rgb, self._noise = rgb, noise_level(rgb)
        depth = _depth(inside) + share - inside
        self._shape: Any = cv2.merge([depth, depth - self._pull(rgb)])
        """How far inside the outline each cell is; and less the pull, as only its changes count."""
        self._lag = np.zeros(2, np.float32)
        """Cells by which the pull last moved the whole. Flow lags behind a plain object."""
        self._to_cells = np.linalg.inv(self._patch.to_frame)
        own = np.reshape(
            cv2.findNonZero(instance.mask[instance.box.slices].view(np.uint8)), (-1, 2)
        )
        pixels = own[np.random.default_rng(0).integers(len(own), size=_POINTS)] + instance.box[:2]
        self._points = pixels @ self._to_cells[:2, :2].T + self._to_cells[:2, 2]
        """On the object, in cells."""

    def advance(self, frame: Frame, flows: Sequence[Flow]) -> Instance | None:
        """Where it is on a later frame, after these flows. None if that does not show it."""
        instance, self.index = self._move(frame, flows), frame.index
        is_shown = instance and (not self._presence or self._presence.admits(instance, frame))
        return instance if is_shown else None

    def _move(self, frame: Frame, flows: Sequence[Flow]) -> Instance | None:
        """None once it has left the image."""
        if self._instance is None or frame.keyframe is self._keyframe:
            return self._instance
        self._keyframe = frame.keyframe
        if cv2.norm(self._patch.cut(frame.rgb), self._rgb, cv2.NORM_INF) <= self._noise:
            return self._instance  # Only something else has moved.
        if (patch := self._moved(frame, flows)) is None:
            self._instance = None
            return None
        self._patch = patch = patch.shifted(self._lag)
        before, self._rgb = self._rgb, patch.cut(frame.rgb)
        self._shape = pulled_back(self._shape, _fine_flow(self._rgb, before) - self._lag)
        depth = self._shape[..., 1] + self._pull(self._rgb)
        self._lag = _LAG_GAIN * _offset(self._shape[..., 0] > 0, depth > 0)
        if (depth > 0).sum() >= _MIN_KEPT_SHARE * self._source.area * self._to_cells[0, 0] ** 2:
            mask, window = patch.paste(depth, frame)
        else:  # It is too thin for the cells, or its colours have all changed.
            source, fit = self._source.mask.view(np.uint8), (patch.to_frame @ self._to_cells)[:2]
            mask = cv2.warpAffine(source, fit, source.shape[::-1], flags=cv2.INTER_NEAREST) > 0
            window = bounds(mask)
        self._instance = self._source.with_mask(mask, window)
        return self._instance

    def _pull(self, rgb: Image) -> Floats:
        return cast(Floats, cv2.blur(self._pulls[_colours(rgb)], (3, 3)))

    def _moved(self, frame: Frame, flows: Sequence[Flow]) -> _Patch | None:
        """By the one shift, turn and zoom that fits most of the object, if any of it is in view."""
        size = np.array(frame.shape[::-1])
        origins = self._patch.pixels(self._points)
        origins = origins[((origins >= 0) & (origins < size)).all(axis=1)]
        if len(origins) < _MIN_POINTS:
            return None
        points = origins.copy()
        for flow in flows:
            points += flow.at(points)
        fit, _ = cv2.estimateAffinePartial2D(origins, points, method=cv2.LMEDS)
        if fit is None or not 1 / _MAX_ZOOM < np.hypot(fit[0, 0], fit[1, 0]) < _MAX_ZOOM:
            fit = np.column_stack([np.eye(2), np.median(points - origins, axis=0)])
        return self._patch._replace(to_frame=np.vstack([fit, [0, 0, 1]]) @ self._patch.to_frame)


def _colours(rgb: Image) -> Any:
    red, green, blue = (rgb // (256 // _COLOUR_LEVELS)).astype(np.int16).transpose(2, 0, 1)
    return (red * _COLOUR_LEVELS + green) * _COLOUR_LEVELS + blue


def _depth(inside: Mask) -> Floats:
    """The signed distance to the outline, in cells."""
    within, without = (
        cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 3).clip(0, max(inside.shape))
        for part in (inside, ~inside)
    )
    return cast(Floats, np.where(inside, within - 0.5, 0.5 - without))


def _offset(first: Mask, second: Mask) -> Floats:
    """From one centroid to the other, if the whole has moved that way and not just a limb."""
    a, b = (cv2.moments(mask.view(np.uint8), binaryImage=True) for mask in (first, second))
    if not (a["m00"] and b["m00"]):
        return np.zeros(2, np.float32)
    offset = np.array([b[m] / b["m00"] - a[m] / a["m00"] for m in ("m10", "m01")], np.float32)
    x, y = np.round(offset / max(np.abs(offset).max(), 1e-6)).astype(int)
    overlaps = [np.count_nonzero(one & second) for one in (first, np.roll(first, (y, x), (0, 1)))]
    return offset * np.float32(overlaps[1] > overlaps[0])


def _fine_flow(start: Image, end: Image) -> Floats:
    first, second = (cast(Image, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)) for rgb in (start, end))
    return dense_flow(first, second, QUICK, finest=0)
