"""The frames of a video file, as a player shows them."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from orvos_core.types.errors import OrvosError, check_size
from orvos_core.types.geometry import Image
from orvos_core.video.levels import Levels
from orvos_core.video.reading import UNSTATED_FPS, ReadLog, Stamped

_STATE_THEIR_LENGTH = {"asf", "avi", "flv", "matroska", "mov", "mxf"}
"""FFmpeg estimates the length of the rest."""
_STAMP_IN_DECODING_ORDER = {("avi", "h264"), ("avi", "hevc"), ("asf", "h264"), ("asf", "hevc")}
_SLACK_FRAMES, _SLACK_S = 1.5, 0.1


class VideoFile:
    """Gives all that decodes, and then says in `log` what did not."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.log = ReadLog(path.name)
        with self._opened() as container:
            stream = container.streams.video[0]
            is_timed = av.format.Flags.no_timestamps not in av.format.Flags(container.format.flags)
            self.fps = float(
                (is_timed and stream.average_rate) or stream.guessed_rate or UNSTATED_FPS
            )
            self.count = stream.frames or None
            if next(self._decoded(container), None) is None:
                raise OrvosError(f"{path} is not a readable video: it has no frames")

    def frames(self) -> Iterator[Stamped]:
        levels, start_s = Levels(), None
        with self._opened() as container:
            for frame, time_s in self._decoded(container):
                start_s = time_s if start_s is None else start_s
                is_deep = frame.format.components[0].bits >= 16
                rgb = levels.to_8_bits(frame.to_ndarray(format="rgb48le" if is_deep else "rgb24"))
                yield cast(Image, np.ascontiguousarray(_displayed(rgb, frame))), time_s - start_s

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        unreadable = f"{self._path} is not a readable video"
        try:
            with closing(
                av.open(str(self._path.resolve()), metadata_errors="replace")
            ) as container:
                if not container.streams.video:
                    raise OrvosError(f"{unreadable}: it has no frames")
                if (codec := container.streams.video[0].codec_context) is None:
                    raise OrvosError(f"{unreadable}: its codec is unknown")
                check_size(codec.width, codec.height)
                yield container
        except av.FFmpegError as error:
            raise OrvosError(f"{unreadable}, and may be truncated: {error.strerror}") from error

    def _decoded(self, container: InputContainer) -> Iterator[tuple[av.VideoFrame, float]]:
        stream = container.streams.video[0]
        is_reordered = (
            container.format.name,
            stream.codec_context.name,
        ) in _STAMP_IN_DECODING_ORDER
        damage = _Damage(container, self.fps)
        slots: deque[int | None] = deque()
        time_s = -1 / self.fps
        for packet in damage.packets():
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                damage.lost += 1
                continue
            if is_reordered and packet is not None:
                slots.append(packet.dts)
            for frame in frames:
                ticks = slots.popleft() if slots else frame.pts
                time_s = time_s + 1 / self.fps if ticks is None else _seconds(ticks, stream)
                damage.decoded += 1
                damage.flawed += frame.is_corrupt
                yield frame, time_s
        if loss := damage.describe():
            self.log.missing = f"{self._path} is truncated or damaged: {loss}"


class _Damage:
    """Compares what a file holds with what it says that it holds."""

    def __init__(self, container: InputContainer, fps: float) -> None:
        self.decoded = self.lost = self.flawed = 0
        self._container, self._fps = container, fps
        self._ends_s: dict[int, float] = {}
        self._is_cut = False

    def packets(self) -> Iterator[Any]:
        """The video's packets, and then None, which flushes a decoder."""
        video = self._container.streams.video[0]
        try:
            for packet in self._container.demux():
                stream = packet.stream
                if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                    length_s = _seconds(packet.duration or 0, stream) or 1 / self._fps
                    end_s = _seconds(ticks, stream) + length_s
                    self._ends_s[stream.index] = max(self._ends_s.get(stream.index, 0), end_s)
                if stream.index == video.index and packet.size:
                    self._is_cut = packet.is_corrupt
                    yield packet
        except av.FFmpegError:
            self._is_cut = True
        yield None

    def describe(self) -> str:
        stated_s, short_s = self._shortfall()
        losses = []
        if short_s > max(_SLACK_FRAMES / self._fps, _SLACK_S):
            losses.append(
                f"the last {short_s:.1f} s of {stated_s:.1f} s "
                f"(about {round(short_s * self._fps)} frames) are missing"
            )
        elif self._is_cut:
            losses.append("it ends in the middle of a frame, and what followed is missing")
        if self.lost:
            losses.append(f"{self.lost} could not be decoded")
        if self.flawed:
            losses.append(f"{self.flawed} decoded only in part")
        return "; ".join([f"{self.decoded} frames were read", *losses]) if losses else ""

    def _shortfall(self) -> tuple[float, float]:
        """The stated length, and how much of it has no packets, in seconds."""
        container, video = self._container, self._container.streams.video[0]
        kind = container.format.name.partition(",")[0]
        if kind not in _STATE_THEIR_LENGTH:
            return 0, 0
        # An AVI's duration is scaled to the size of the file, but its frame count is not.
        if ticks := {"avi": video.frames, "mov": video.duration}.get(kind):
            stated_s, reached_s = _seconds(ticks, video), self._ends_s.get(video.index, 0)
        else:  # The sound may go on after the picture.
            stated_s = (container.duration or 0) / av.time_base
            reached_s = max(self._ends_s.values(), default=0)
        return stated_s, stated_s - reached_s


def _seconds(ticks: int, stream: Any) -> float:
    return float(ticks * (stream.time_base or 0))


def _displayed(pixels: NDArray[Any], frame: av.VideoFrame) -> NDArray[Any]:
    """The display matrix takes (x, y) to (ax + cy, bx + dy): a turn, a mirroring or both."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return pixels
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
