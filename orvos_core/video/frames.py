"""Turns a camera's images into frames, which hold the work that every query shares."""

import math
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar, cast

import cv2
import numpy as np

from orvos_core.types.errors import BadFrameError, check_size
from orvos_core.types.geometry import Image, Mask
from orvos_core.types.surface import Pose
from orvos_core.video.changes import is_abrupt, is_featureless
from orvos_core.video.depth import Depth, DepthSource
from orvos_core.video.flow import Flow
from orvos_core.video.spatial import Spatial
from orvos_core.video.stamps import Timeline

T = TypeVar("T")

OWN_BODY_SHARE = 0.5
"""What lies on the self mask by more than this is the robot's own body."""
_THUMBNAIL_SIDE_PX = 320
_MIN_THUMBNAIL_SIDE_PX = 48
_MAX_KEYFRAME_AGE_S = 30.0
_AFFORDABLE_PIXELS = 1280 * 720
_FEWEST_HELD = 2
_MAX_NOISE = 14
_NOISE_OF_CONTRAST = 0.4


class Thumbnail(NamedTuple):
    """A small grey copy of a frame."""

    time_s: float
    grey: Image


@dataclass(frozen=True, eq=False)
class Picture:
    rgb: Image
    _work: dict[Hashable, Any] = field(default_factory=dict, init=False)
    _locks: dict[Hashable, threading.Lock] = field(default_factory=dict, init=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]

    def has(self, key: Hashable) -> bool:
        return key in self._work

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something about these pixels once, however many streams and threads ask."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._work:
                self._work[key] = compute()
        return cast(T, self._work[key])


@dataclass(frozen=True, eq=False)
class Frame:
    picture: Picture
    keyframe: Picture
    """The picture of the earliest recent frame that differs from this one by noise alone."""
    stamp_s: float
    index: int
    sequence_id: object
    """Differs after a rewind or a change of size, which void all history."""
    shot_id: object
    """Differs after those and after a cut, which voids what was being followed."""
    thumbnail: Thumbnail
    flow: Flow | None
    """From the previous frame to this one; None at a cut."""
    spatial: Spatial
    header: Any
    """Whatever the caller gave with the image. Results hand it back."""
    self_mask: Mask | None
    """The robot's own body."""
    is_blocked: bool
    """It shows nothing, as when the lens is covered."""
    is_abrupt: Callable[[], bool]
    """Whether it differs from the previous frame by more than motion explains."""

    @property
    def rgb(self) -> Image:
        return self.picture.rgb

    @property
    def time_s(self) -> float:
        """Seconds since the sequence began. Unlike the stamp, it always advances."""
        return self.thumbnail.time_s

    @property
    def shape(self) -> tuple[int, int]:
        return self.picture.shape

    def depth(self) -> Depth | None:
        return self.spatial.depth()

    def affordable(self, most: int) -> int:
        """How many frames like this to hold, where `most` would be best. Large ones are dear."""
        return max(min(most * _AFFORDABLE_PIXELS // self.rgb[..., 0].size, most), _FEWEST_HELD)

    def bare(self) -> "Frame":
        """To keep for a while: a frame that the models saw holds megabytes of features."""
        picture = self.picture.shared(Frame.bare, lambda: Picture(self.rgb))
        keyframe = self.keyframe.shared(Frame.bare, lambda: Picture(self.keyframe.rgb))
        return replace(self, picture=picture, keyframe=keyframe)


class _Keyframe(NamedTuple):
    picture: Picture
    time_s: float
    small: Image

    def is_shown_by(self, other: "_Keyframe") -> bool:
        is_recent = other.time_s - self.time_s < _MAX_KEYFRAME_AGE_S
        return is_recent and cv2.norm(self.small, other.small, cv2.NORM_INF) <= noise_level(
            self.small
        )


class _Last(NamedTuple):
    frame: Frame
    small: Image
    keyframe: _Keyframe
    timeline: Timeline


@dataclass
class FrameCounts:
    """A camera's faults, since it was made."""

    rewinds: int = 0
    repeated_stamps: int = 0
    """Frames with the last one's stamp, other than zero."""
    repeated_images: int = 0
    """Frames with the last one's bytes under a new stamp."""


class FrameSource:
    """Numbers one camera's images, and finds its rewinds and cuts.

    Where stamps stand still (all zero, say), time advances by `clock`, or without one by
    1/30 s a frame.
    """

    def __init__(self, clock: Callable[[], float] | None = None) -> None:
        self.counts = FrameCounts()
        self._clock = clock
        self._last: _Last | None = None

    def observe(
        self,
        rgb: Image,
        stamp_s: float,
        depth: Depth | DepthSource | Spatial | None = None,
        header: object = None,
        self_mask: Callable[[tuple[int, int]], Mask | None] = lambda shape: None,
        pose: Pose | None = None,
    ) -> Frame:
        _check(rgb, stamp_s)
        spatial = depth if isinstance(depth, Spatial) else Spatial.given(depth, pose, rgb.shape)
        if self._last and self._last.frame.spatial.pose and not spatial.pose:
            spatial = replace(spatial, pose=lambda: None)  # Positions never change their frame.
        body = self_mask((rgb.shape[0], rgb.shape[1]))
        rgb = np.array(rgb, order="C")  # The caller may reuse its buffer while workers read ours.
        grey = _thumbnail(rgb)
        small, last, flow = _small_colours(rgb, grey), self._last, None
        is_rewound = bool(last and last.timeline.is_rewind(stamp_s))
        self.counts.rewinds += is_rewound
        if last is None or is_rewound or rgb.shape != last.frame.rgb.shape:
            timeline = Timeline(stamp_s, self._clock)
            index, time_s, sequence_id, shot_id = 0, 0.0, object(), object()
        else:
            before, timeline = last.frame, last.timeline
            self._count_repeats(before, rgb, stamp_s)
            index, sequence_id, shot_id = before.index + 1, before.sequence_id, before.shot_id
            time_s = timeline.advance(stamp_s)
            flow = Flow(before.thumbnail.grey, grey, before.shape)
            if flow.is_cut():
                shot_id, flow = object(), None
        seen = _Keyframe(Picture(rgb), time_s, small)
        abrupt: Callable[[], bool] = bool
        if last and flow and last.keyframe.is_shown_by(seen):
            keyframe, is_blocked = last.keyframe, last.frame.is_blocked
        else:
            keyframe, is_blocked = seen, is_featureless(small)
            if last and flow:
                abrupt = cache(partial(is_abrupt, last.small, small, flow, seen.picture.shape))
        frame = Frame(
            seen.picture,
            keyframe.picture,
            stamp_s,
            index,
            sequence_id,
            shot_id,
            Thumbnail(time_s, grey),
            flow,
            spatial,
            header,
            body,
            is_blocked,
            abrupt,
        )
        self._last = _Last(frame, small, keyframe, timeline)
        return frame

    def reset(self) -> None:
        """The next frame begins a sequence."""
        self._last = None

    def _count_repeats(self, before: Frame, rgb: Image, stamp_s: float) -> None:
        if stamp_s == before.stamp_s:
            self.counts.repeated_stamps += bool(stamp_s)
        elif np.array_equal(rgb[len(rgb) // 2], before.rgb[len(rgb) // 2]):
            self.counts.repeated_images += np.array_equal(rgb, before.rgb)


def noise_level(rgb: Image) -> float:
    """The most that a pixel may change and not count. It is less in a dim or flat view."""
    return min(_MAX_NOISE, _NOISE_OF_CONTRAST * float(cv2.meanStdDev(rgb)[1].max()))


def _check(rgb: Image, stamp_s: float) -> None:
    if not isinstance(rgb, np.ndarray):
        raise BadFrameError(f"a frame must be an HxWx3 uint8 array, not {type(rgb).__name__}")
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise BadFrameError(f"a frame must be an HxWx3 uint8 array, not {rgb.shape} {rgb.dtype}")
    check_size(rgb.shape[1], rgb.shape[0])
    if not math.isfinite(stamp_s):
        raise BadFrameError(f"a stamp must be a finite number of seconds, not {stamp_s}")


def _thumbnail(rgb: Image) -> Image:
    scale = _THUMBNAIL_SIDE_PX / max(rgb.shape[:2])
    height, width = (max(round(side * scale), _MIN_THUMBNAIL_SIDE_PX) for side in rgb.shape[:2])
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    # Averaging is several times as fast by a whole factor, and fastest by two.
    while grey.shape[0] > 4 * height and grey.shape[1] > 4 * width:
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return _shrunk(cast(Image, grey), width, height)


def _small_colours(rgb: Image, thumbnail: Image) -> Image:
    """Half the thumbnail's size. Each pixel is a mean of 16, which takes out most sensor noise."""
    height, width = (side // 2 for side in thumbnail.shape)
    return _shrunk(rgb, width, height)


def _shrunk(image: Image, width: int, height: int) -> Image:
    samples = cv2.resize(image, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cast(Image, cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA))
