"""Footage from a video, a bag, an image, a folder of images or a camera."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np
from natsort import natsorted, ns

from orvos_core.api.errors import OrvosError
from orvos_core.geometry import Image
from orvos_core.video.bags import BagTopic, is_bag
from orvos_core.video.images import IMAGE_SUFFIXES, read_rgb

FOLDER_FPS = 10.0
_UNSTATED_FPS = 30.0
_LONGEST_PAUSE_S = 60.0

Stamped = tuple[Image, float]


@dataclass(frozen=True)
class Footage:
    frames: Iterator[Stamped]
    """RGB images with their stamps in seconds."""
    fps: float
    count: int | None
    """How many frames to expect, where the source says."""
    bag: BagTopic | None = None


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


def open_footage(source: str, fps: float | None = None, topic: str | None = None) -> Footage:
    """`fps` is the rate of a folder's images, and the most frames a second to take otherwise.

    `topic` chooses among a bag's image topics. Other sources ignore it.
    """
    if fps is not None and not 0 < fps < math.inf:
        raise OrvosError(f"the frame rate must be above 0, not {fps:g}")
    path = Path(source).expanduser()
    if source and path.exists() and is_bag(path):
        bag = BagTopic(path, topic)
        return _thinned(Footage(bag.frames(), bag.fps or _UNSTATED_FPS, bag.count, bag), fps)
    if source and path.is_dir():
        return _stills(_images_in(path), fps or FOLDER_FPS)
    if not path.is_file():
        if source.isdecimal():
            return _thinned(_camera(int(source)), fps)
        raise OrvosError(f"no such file or folder: {source}")
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return _stills([path], fps or FOLDER_FPS)
    return _thinned(_video(path), fps)


def in_real_time(frames: Iterable[Stamped], fps: float = _UNSTATED_FPS) -> Iterator[Stamped]:
    """Hold each frame back until its stamp is due, as a camera would."""
    playhead, origin = Playhead(fps), None
    for rgb, stamp_s in frames:
        if origin is None:
            origin = time.monotonic()
        time.sleep(max(origin + playhead.advance(stamp_s) - time.monotonic(), 0))
        yield rgb, stamp_s


def _images_in(folder: Path) -> list[Path]:
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not path.name.startswith(".")
        and path.is_file()
    ]
    if not paths:
        raise OrvosError(f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
    # Read as decimals, stamps such as 17.25 come before 17.5.
    return natsorted(paths, key=lambda path: path.stem, alg=ns.FLOAT | ns.NOEXP | ns.IGNORECASE)


def _stills(paths: list[Path], fps: float) -> Footage:
    read_rgb(paths[0])
    return Footage(((read_rgb(path), i / fps) for i, path in enumerate(paths)), fps, len(paths))


def _video(path: Path) -> Footage:
    def decode() -> Iterator[tuple[av.VideoFrame, float, int]]:
        try:
            with av.open(str(path.resolve())) as container:
                for stream in container.streams.video[:1]:
                    rate = float(stream.average_rate or _UNSTATED_FPS)
                    yield from ((frame, rate, stream.frames) for frame in container.decode(stream))
        except av.FFmpegError as error:
            raise OrvosError(f"{path} is not a readable video: {error.strerror}") from error

    first = next(decode(), None)
    if first is None:
        raise OrvosError(f"{path} is not a readable video: it has no frames")
    opening, fps, count = first
    start_s = opening.time or 0.0

    def frames() -> Iterator[Stamped]:
        for i, (frame, _, _) in enumerate(decode()):
            upright = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
            stamp_s = i / fps if frame.pts is None else frame.time - start_s
            yield cast(Image, np.ascontiguousarray(upright)), stamp_s

    return Footage(frames(), fps, count or None)


def _camera(index: int) -> Footage:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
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
    return Footage(frames(), fps if fps > 0 else _UNSTATED_FPS, None)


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
    return Footage(frames(), fps, count, footage.bag)
