"""Cuts footage into the clips of a labelled set."""

import hashlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import cast

import cv2
import numpy as np

from orvos_core.types.geometry import Image
from orvos_core.video.frames import Frame, FrameSource
from orvos_core.video.sources import Footage

_JPEG_QUALITY = 95
_SEEK_BYTES, _FEATURE_BYTES = 600 << 20, 4 << 20


@dataclass
class JpegClip:
    """Held as JPEG, so that the labels are made from the very pixels that training reads."""

    shape: tuple[int, ...]
    jpegs: list[bytes] = field(default_factory=list)
    stamps_s: list[float] = field(default_factory=list)

    def append(self, rgb: Image, stamp_s: float) -> None:
        bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
        self.jpegs.append(jpeg.tobytes())
        self.stamps_s.append(stamp_s)

    @property
    def frames(self) -> list[str]:
        return [f"{index:05d}" for index in range(len(self.jpegs))]

    def image(self, index: int) -> Image:
        bgr = cv2.imdecode(np.frombuffer(self.jpegs[index], np.uint8), cv2.IMREAD_COLOR)
        return cast(Image, cv2.cvtColor(cast(Image, bgr), cv2.COLOR_BGR2RGB))

    def images(self) -> Iterator[Image]:
        return map(self.image, range(len(self.jpegs)))

    def seekable(self, fps: float) -> Callable[[int], Frame]:
        """Its frames in any order. The latest keep what the tracker has made of them."""

        @lru_cache(_SEEK_BYTES // (2 * math.prod(self.shape) + _FEATURE_BYTES) + 2)
        def frame(index: int) -> Frame:
            alone = FrameSource().observe(self.image(index), index / fps)
            return replace(
                alone, index=index, thumbnail=alone.thumbnail._replace(time_s=index / fps)
            )

        return frame

    def fps(self, default: float) -> float:
        span_s = self.stamps_s[-1] - self.stamps_s[0]
        return float(f"{(len(self.jpegs) - 1) / span_s:.4g}") if span_s else default

    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(self.jpegs)).hexdigest()


def cut(footage: Footage, max_frames: int) -> Iterator[JpegClip]:
    """A clip ends at `max_frames`, at a rewind and at a change of size."""
    clip = None
    for rgb, stamp_s in footage.frames:
        if clip and (rgb.shape != clip.shape or stamp_s < clip.stamps_s[-1]):
            yield clip
            clip = None
        clip = clip or JpegClip(rgb.shape)
        clip.append(rgb, stamp_s)
        if len(clip.jpegs) == max_frames:
            yield clip
            clip = None
    if clip:
        yield clip
