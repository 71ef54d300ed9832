"""How things moved between two frames, with the camera's own motion removed."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from orvos_core.geometry import Box, Floats, Image, bounds
from orvos_core.video.flow import Flow
from orvos_core.video.frames import Frame

_MIN_BACKGROUND_CORNERS = 12
_NOISE_CELLS = 0.4
"""In the thumbnail's pixels."""
_GREY_CHANGES = 4, 40
"""Less is noise, and more is all alike."""
_EXPLAINED_SHARE = 0.93
_CHANGED_GREY = 12
_NEIGHBOURS = 25
_PARALLAX_SHARE = 0.15
"""Of the ground's flow: what a thing that stands on it can seem to move by."""
_GROWTH_PAIRS = np.random.default_rng(0).integers(256, size=(2, 200))


class Movement(NamedTuple):
    """In the object's own sizes a second. `growth` is positive as it comes nearer."""

    right: float
    down: float
    growth: float

    @property
    def speed(self) -> float:
        return math.hypot(self.right, self.down, self.growth / 2)


STILL = Movement(0, 0, 0)


class Motion:
    """From one frame to a later one. Boxes are given as they were on the first."""

    def __init__(self, before: Frame, after: Frame, objects: Sequence[Box]) -> None:
        """`objects` are kept out of the estimate of the camera's motion."""
        self.since = before.index
        self.seconds = after.time_s - before.time_s
        self.share_changed = share_of_change(before, after)
        grey = before.thumbnail.grey
        self.flow = Flow(grey, after.thumbnail.grey, after.shape, fine=True)
        self._view = bounds(after.rgb)
        self._cell_px = after.shape[1] / grey.shape[1]
        self._camera = np.eye(2, 3, dtype=np.float32)
        self._ground: Floats | None = None
        """Corners of the background, where the camera has moved."""
        if before.keyframe is not after.keyframe:
            self._fit_camera(before, after, objects)

    @property
    def camera_has_moved(self) -> bool:
        return self._ground is not None

    @property
    def top_speed(self) -> float:
        """Of all but a few of the picture's pixels, in its widths a second."""
        if not self.share_changed:
            return 0
        points = self.flow.core(self._view)
        return (
            float(np.percentile(np.hypot(*self.flow.at(points).T), 97))
            / self._view.width
            / self.seconds
        )

    def if_still(self, box: Box) -> Box:
        """Where it is now, if only the camera has moved."""
        if self._ground is None:
            return box
        centre = np.array([box.centre], np.float32)
        x, y = (self._camera_flow(centre)[0] + self._parallax(box)).tolist()
        zoom = math.sqrt(abs(np.linalg.det(self._camera[:, :2]))) - 1
        return box.moved(x, y).padded(zoom * box.width / 2, zoom * box.height / 2)

    def movement(self, box: Box) -> Movement:
        """Of the pixels in its middle, against the ground near it."""
        points, size = self.flow.core(box), box.area**0.5
        expected = self._camera_flow(points)
        own = self.flow.at(points) - expected
        shift, noise = np.median(own, axis=0), _NOISE_CELLS * self._cell_px
        if self._ground is not None:
            shift = min(shift, shift - self._parallax(box), key=lambda v: float(v @ v))
            noise += _PARALLAX_SHARE * float(np.hypot(*expected.mean(axis=0)))
        right, down = shift * max(1 - noise / max(float(np.hypot(*shift)), 1e-6), 0) / size
        growth = _growth(points, points + own)
        growth = math.copysign(max(abs(growth) - 2 * noise / size, 0), growth)
        return Movement(*(float(value) / self.seconds for value in (right, down, growth)))

    def arrival(self, box: Box) -> Movement:
        """Of what is in a box on the later frame."""
        start = box
        for _ in range(3):
            end = self.flow.moved(start)
            start = start.moved(box.x0 - end.x0, box.y0 - end.y0)
        return self.movement(start)

    def origin(self, box: Box) -> Box:
        """Where the place of a box on the later frame was on the first."""
        ahead = self.if_still(box)
        return Box(*(2 * now - then for now, then in zip(box, ahead, strict=True)))

    def _camera_flow(self, points: Floats) -> Floats:
        return cast(Floats, points @ self._camera[:, :2].T + self._camera[:, 2] - points)

    def _parallax(self, box: Box) -> Floats:
        """How the background around it moves, beyond what one plane would."""
        ground = cast(Floats, self._ground)
        gaps = np.maximum(np.abs(ground - box.centre) - (box.width / 2, box.height / 2), 0)
        near = np.argsort((gaps**2).sum(axis=1))[:_NEIGHBOURS]
        residual = np.sort(self._residuals[near], axis=0)[len(near) // 2]
        # What hardly moves in a moving picture is the shadow of an object that is being followed.
        expected = self._camera_flow(ground[near[:1]])[0]
        is_ground = np.hypot(*(expected + residual)) >= np.hypot(*expected) / 2
        return cast(Floats, residual * is_ground)

    def _fit_camera(self, before: Frame, after: Frame, objects: Sequence[Box]) -> None:
        """It is taken as still where too little of the background has texture to tell."""
        grey = before.thumbnail.grey
        scale = np.array(grey.shape[::-1], np.float32) / before.shape[::-1]
        background = np.full_like(grey, 255)
        for box in objects:
            background[box.scaled(*scale).slices] = 0
        for region in (background, None):  # Objects that fill the view stand in for it.
            found = cv2.goodFeaturesToTrack(grey, 300, 0.01, 8, mask=region)
            if found is not None and len(found) >= _MIN_BACKGROUND_CORNERS:
                corners = ((found[:, 0] + 0.5) / scale).astype(np.float32)
                flow = self.flow.at(corners)
                if np.percentile(np.hypot(*flow.T), 40) < _NOISE_CELLS / 2 * self._cell_px:
                    return
                fit, _ = cv2.estimateAffine2D(corners, corners + flow, method=cv2.LMEDS)
                if fit is not None and _explains(fit, scale, grey, after.thumbnail.grey):
                    self._camera, self._ground = fit.astype(np.float32), corners
                    self._residuals = flow - self._camera_flow(corners)
                return


def share_of_change(before: Frame, after: Frame) -> float:
    """Of the picture."""
    change = cv2.absdiff(before.thumbnail.grey, after.thumbnail.grey)
    return float(np.count_nonzero(change > _CHANGED_GREY) / change.size)


def _explains(fit: Any, scale: Floats, before: Image, after: Image) -> bool:
    """Whether more of the picture fits this motion than none. A large arm has many corners."""
    cells = np.diag(scale) @ fit @ np.diag([*(1 / scale), 1])
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, before.shape[::-1]
    back = cv2.warpAffine(after, cells, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    errors = (cv2.absdiff(before, image).clip(*_GREY_CHANGES) for image in (back, after))
    moved, still = (error.mean() - _GREY_CHANGES[0] for error in errors)
    return bool(moved < _EXPLAINED_SHARE * still)


def _growth(before: Floats, after: Floats) -> float:
    """The median log change in the distance between two points of a patch."""
    i, j = _GROWTH_PAIRS
    spans = [np.hypot(*(points[i] - points[j]).T) + 1e-3 for points in (after, before)]
    return float(np.median(np.log(spans[0] / spans[1])))
