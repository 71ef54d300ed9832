"""How a still thing would move in the picture, because the camera has."""

import math
from collections.abc import Sequence
from typing import Any, Protocol, cast

import cv2
import numpy as np

from orvos_core.types.geometry import Box, Floats, Image, bounds, median
from orvos_core.types.surface import Pose
from orvos_core.video.depth import Depth
from orvos_core.video.flow import Flow
from orvos_core.video.frames import Frame

NOISE_CELLS = 0.4
"""Of optical flow, in the thumbnail's pixels."""
_MIN_BACKGROUND_CORNERS = 12
_GREY_CHANGES = 4, 40
"""Less is noise, and more is all alike."""
_EXPLAINED_SHARE = 0.93
_NEIGHBOURS = 25
_STILL = 1e-3
"""In metres and radians."""
_NEAREST_M = 0.05
_GREY_NOISE = 0.5


class Egomotion(Protocol):
    """Places are as they were on the earlier frame."""

    def flow(self, points: Floats) -> Floats: ...

    def parallax(self, box: Box) -> Floats:
        """How the background around it moves, beyond `flow`."""

    def if_still(self, box: Box) -> Box: ...

    def explains(self, box: Box, shift: Floats, growth: float) -> bool:
        """Whether the object's pixels fit its being still as well as this motion of its own."""


def egomotion(before: Frame, after: Frame, flow: Flow, objects: Sequence[Box]) -> Egomotion | None:
    """None if the camera has not moved. `objects` are kept out of an estimate from the picture."""
    if before.keyframe is after.keyframe:
        return None
    first, last = before.spatial.fixed_pose(), after.spatial.fixed_pose()
    if first is not None and last is not None:
        step = np.linalg.inv(last) @ first
        if np.abs(step - np.eye(4)).max() < _STILL:
            return None
        if (depth := before.depth()) and (known := _Known(step, depth, flow, before, after)).holds:
            return known
    return _estimated(before, after, flow, objects)


class _Known:
    """From the camera's poses and depth, which is exact at any distance."""

    def __init__(self, step: Pose, depth: Depth, flow: Flow, *frames: Frame) -> None:
        self._greys = [frame.thumbnail.grey for frame in frames]
        self._step, self._depth, self._core = step, depth, flow.core
        self._view = bounds(depth.metres)
        self._last_pixel = np.subtract(self._view[2:], 1)
        self._usual_m = _median_depth(depth.metres[::16, ::16], 0)

    @property
    def holds(self) -> bool:
        """False if the picture fits no motion better: a pose jumps when a map is corrected."""
        if not self._usual_m:
            return False
        points = self._core(self._view.padded(self._view.width / 3, self._view.height / 3))
        return self._fits_as_well(points, points + self.flow(points), points)

    def flow(self, points: Floats) -> Floats:
        z = self._depths(points)
        z = np.where(np.isfinite(z) & (z > 0), z, _median_depth(z, self._usual_m))
        return cast(
            Floats, (self._depth.pixels(self._moved(points, z)) - points).astype(np.float32)
        )

    def parallax(self, box: Box) -> Floats:
        return np.zeros(2, np.float32)

    def if_still(self, box: Box) -> Box:
        """One that is out of view goes as the nearest pixel would, at the view's usual depth."""
        z = self._usual_m
        if box.intersect(self._view).area:
            z = _median_depth(self._depths(self._core(box)), z)
        centre = np.fmin(np.fmax([box.centre], 0), self._view[2:])
        moved = self._moved(centre, np.array([z]))
        x, y = (self._depth.pixels(moved) - centre)[0].tolist()
        return _shifted(box, x, y, z / float(moved[0, 2]))

    def explains(self, box: Box, shift: Floats, growth: float) -> bool:
        """Inside a plain object, optical flow is the background's. Its outline tells the truth."""
        middle_m = _median_depth(self._depths(self._core(box)), 0)
        points = self._core(box.padded(box.width / 3, box.height / 3))  # These span the box.
        size_m = middle_m * box.area**0.5 / self._depth.intrinsics.fx
        if not len(points := points[np.abs(self._depths(points) - middle_m) < size_m]):
            return False
        still = points + self.flow(points)
        return self._fits_as_well(points, still, still + shift + growth * (points - box.centre))

    def _fits_as_well(self, points: Floats, places: Any, others: Any) -> bool:
        """Whether the points look as much like those places of the later frame as the others."""
        own = self._sampled(0, points)
        later = [self._sampled(1, at) for at in (places, others)]
        gain = (own.mean() + 1) / (np.mean(later) + 1)
        error, other_error = (np.abs(gain * levels - own).mean() for levels in later)
        return bool(error <= other_error + _GREY_NOISE)

    def _sampled(self, number: int, points: Any) -> Any:
        grey = self._greys[number]
        cells = (points * grey.shape[::-1] / self._view[2:] - 0.5).astype(np.float32)[None]
        values = cv2.remap(
            grey, cells, cast(Any, None), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        return values.astype(np.float32)

    def _depths(self, points: Floats) -> Any:
        u, v = np.minimum(np.maximum(points, 0), self._last_pixel).astype(int).T
        return self._depth.metres[v, u]

    def _moved(self, pixels: Any, z: Any) -> Any:
        points = self._depth.points(pixels, z) @ self._step[:3, :3].T + self._step[:3, 3]
        points[:, 2] = points[:, 2].clip(_NEAREST_M)
        return points


class _Estimated:
    """One plane that fits the background's corners, and what they do beyond that."""

    def __init__(self, fit: Floats, corners: Floats, flow: Floats) -> None:
        self._fit, self._corners = fit, corners
        self._residuals = flow - self.flow(corners)

    def flow(self, points: Floats) -> Floats:
        return cast(Floats, points @ self._fit[:, :2].T + self._fit[:, 2] - points)

    def parallax(self, box: Box) -> Floats:
        gaps = np.maximum(np.abs(self._corners - box.centre) - (box.width / 2, box.height / 2), 0)
        near = np.argsort((gaps**2).sum(axis=1))[:_NEIGHBOURS]
        residual = np.sort(self._residuals[near], axis=0)[len(near) // 2]
        # What hardly moves in a moving picture is the shadow of an object that is being followed.
        expected = self.flow(self._corners[near[:1]])[0]
        is_ground = np.hypot(*(expected + residual)) >= np.hypot(*expected) / 2
        return cast(Floats, residual * is_ground)

    def if_still(self, box: Box) -> Box:
        x, y = (self.flow(np.array([box.centre], np.float32))[0] + self.parallax(box)).tolist()
        return _shifted(box, x, y, math.sqrt(abs(np.linalg.det(self._fit[:, :2]))))

    def explains(self, box: Box, shift: Floats, growth: float) -> bool:
        return False


def _estimated(
    before: Frame, after: Frame, flow: Flow, objects: Sequence[Box]
) -> _Estimated | None:
    """The camera is taken as still where too little of the background has texture to tell."""
    grey = before.thumbnail.grey
    scale = np.array(grey.shape[::-1], np.float32) / before.shape[::-1]
    background = np.full_like(grey, 255)
    for box in objects:
        background[box.scaled(*scale).slices] = 0
    for region in (background, None):  # Objects that fill the view stand in for it.
        found = cv2.goodFeaturesToTrack(grey, 300, 0.01, 8, mask=region)
        if found is not None and len(found) >= _MIN_BACKGROUND_CORNERS:
            corners = ((found[:, 0] + 0.5) / scale).astype(np.float32)
            shifts = flow.at(corners)
            if np.percentile(np.hypot(*shifts.T), 40) < NOISE_CELLS / 2 / scale[0]:
                return None
            fit, _ = cv2.estimateAffine2D(corners, corners + shifts, method=cv2.LMEDS)
            is_moved = fit is not None and _explains(fit, scale, grey, after.thumbnail.grey)
            return _Estimated(fit.astype(np.float32), corners, shifts) if is_moved else None
    return None


def _explains(fit: Any, scale: Floats, before: Image, after: Image) -> bool:
    """Whether more of the picture fits this motion than none. A large arm has many corners."""
    cells = np.diag(scale) @ fit @ np.diag([*(1 / scale), 1])
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, before.shape[::-1]
    back = cv2.warpAffine(after, cells, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    errors = (cv2.absdiff(before, image).clip(*_GREY_CHANGES) for image in (back, after))
    moved, still = (error.mean() - _GREY_CHANGES[0] for error in errors)
    return bool(moved < _EXPLAINED_SHARE * still)


def _shifted(box: Box, x: float, y: float, zoom: float) -> Box:
    return box.moved(x, y).padded((zoom - 1) * box.width / 2, (zoom - 1) * box.height / 2)


def _median_depth(z: Any, otherwise: float) -> float:
    measured = z[np.isfinite(z) & (z > 0)]
    return float(median(measured)) if measured.size else otherwise
