"""Footage from a video, a bag, an image, a folder or pattern of images, or a camera."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

import cv2

from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Image
from orvos_core.video.bags import BagTopic, is_bag
from orvos_core.video.image_file import IMAGE_SUFFIXES
from orvos_core.video.messages import ENCODINGS
from orvos_core.video.reading import UNSTATED_FPS, ReadLog, fingerprint, silence_opencv
from orvos_core.video.reading import Stamped as Stamped
from orvos_core.video.stills import Stills, entries_of, matches_of
from orvos_core.video.video_file import VideoFile

FOLDER_FPS = 10.0
_LONGEST_PAUSE_S = 60.0


@dataclass(frozen=True)
class Footage:
    frames: Iterator[Stamped]
    """RGB images with their stamps in seconds."""
    fps: float
    count: int | None
    """How many frames to expect, where the source says."""
    bag: BagTopic | None = None
    log: ReadLog = field(default_factory=ReadLog)
    identity: str | None = None
    """Equal for footage that gives the same frames again. None for a camera."""


class Playhead:
    """Turns stamps into seconds of playback, which start at 0 and never go back.

    A rewind takes one frame's time. So does a long leap ahead, as when a robot's clock is set.
    """

    def __init__(self, fps: float) -> None:
        self._period_s = 1 / fps
        self._stamp_s: float | None = None
        self._played_s = 0.0

    def advance(self, stamp_s: float) -> float:
        if self._stamp_s is not None:
            step_s = stamp_s - self._stamp_s
            steady = 0 <= step_s <= self._period_s + _LONGEST_PAUSE_S
            self._played_s += step_s if steady else self._period_s
        self._stamp_s = stamp_s
        return self._played_s


def open_footage(
    source: str, fps: float | None = None, topic: str | None = None, encoding: str | None = None
) -> Footage:
    """`fps` is the rate of a folder's images, and the most frames a second to take otherwise.

    `topic` chooses among a bag's image topics, and `encoding` replaces the label of its images.
    Other sources ignore both.
    """
    if fps is not None and not 0 < fps < math.inf:
        raise OrvosError(f"the frame rate must be above 0, not {fps:g}")
    if encoding and encoding not in ENCODINGS:
        raise OrvosError(f"the encoding must be one of {', '.join(ENCODINGS)}, not {encoding!r}")
    path = Path(source).expanduser()
    if source and path.exists() and is_bag(path):
        bag = BagTopic(path, topic, encoding or "")
        rate = bag.fps or UNSTATED_FPS
        return _thinned(Footage(bag.frames(), rate, bag.count, bag, bag.log, bag.identity), fps)
    if source and path.is_dir():
        return _stills(source, entries_of(path), fps)
    if not path.is_file():
        if source.isdecimal():
            return _thinned(_camera(int(source)), fps)
        if source and not path.exists() and (matches := matches_of(path)):
            return _stills(source, matches, fps)
        raise OrvosError(f"no such file or folder: {source}")
    if path.suffix.lower() in IMAGE_SUFFIXES - {".gif"}:  # A GIF has stamps of its own.
        return _stills(source, [path], fps)
    video = VideoFile(path)
    footage = Footage(video.frames(), video.fps, video.count, None, video.log, fingerprint([path]))
    return _thinned(footage, fps)


def in_real_time(frames: Iterable[Stamped], fps: float = UNSTATED_FPS) -> Iterator[Stamped]:
    """Hold each frame back until its stamp is due, as a camera would."""
    playhead, origin = Playhead(fps), None
    for rgb, stamp_s in frames:
        if origin is None:
            origin = time.monotonic()
        time.sleep(max(origin + playhead.advance(stamp_s) - time.monotonic(), 0))
        yield rgb, stamp_s


def _stills(source: str, entries: list[Path], fps: float | None) -> Footage:
    fps = fps or FOLDER_FPS
    stills = Stills(source, entries, fps)
    return Footage(stills.frames(), fps, stills.count, None, stills.log, fingerprint(stills.paths))


def _camera(index: int) -> Footage:
    silence_opencv()
    capture = cv2.VideoCapture(index)
    if not capture.isOpened():
        raise OrvosError(f"cannot open camera {index}")

    def frames() -> Iterator[Stamped]:
        start = time.monotonic()
        try:
            while (read := capture.read())[0]:
                yield (
                    cast(Image, cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB)),
                    time.monotonic() - start,
                )
        finally:
            capture.release()

    fps = capture.get(cv2.CAP_PROP_FPS)
    return Footage(frames(), fps if fps > 0 else UNSTATED_FPS, None)


def _thinned(footage: Footage, fps: float | None) -> Footage:
    if fps is None or fps >= footage.fps:
        return footage

    def frames() -> Iterator[Stamped]:
        lead_s = 0.25 / footage.fps  # A frame stamped a little early still opens its slot.
        origin_s, taken_s, taken = 0.0, math.inf, -1
        for rgb, stamp_s in footage.frames:
            if stamp_s < taken_s:  # The first frame, or a rewind.
                origin_s, taken = stamp_s, -1
            if (slot := math.floor((stamp_s - origin_s + lead_s) * fps)) > taken:
                taken_s, taken = stamp_s, slot
                yield rgb, stamp_s

    count = footage.count and math.ceil(footage.count * fps / footage.fps)
    return replace(footage, frames=frames(), fps=fps, count=count)
