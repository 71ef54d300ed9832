"""Draws results on their frame, and writes such pictures as a video."""

import os
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np

from orvos_core.types.geometry import Box, Image
from orvos_core.types.result import Result
from orvos_core.video.pictures import tint
from orvos_core.video.sources import Playhead

_COLOURS = ((0, 230, 120), (255, 80, 200), (255, 200, 0), (60, 170, 255), (255, 110, 50))
_CAPTION_CHARS = 120
"""More than fit across the frame."""
MAX_VIDEO_SIDE_PX = 4096
"""Players refuse much larger H.264."""
_TICK = Fraction(1, 1000)
_FRAGMENTED = {"movflags": "empty_moov+default_base_moof+frag_every_frame", "flush_packets": "1"}
"""So that the file plays even if it is never closed."""


def draw(rgb: Image, results: Sequence[Result], max_side_px: int | None = None) -> Image:
    """A copy of `rgb` with one colour and one caption for each query. Rivals get a thin box."""
    zoom = min(max_side_px / max(rgb.shape[:2]), 1) if max_side_px else 1
    size = max(round(rgb.shape[1] * zoom), 1), max(round(rgb.shape[0] * zoom), 1)
    canvas = cast(Image, cv2.resize(rgb, size, interpolation=cv2.INTER_AREA))
    scale = max(canvas.shape[1] / 1200, 0.35)
    thickness = max(round(scale * 2), 1)
    colours = [_COLOURS[i % len(_COLOURS)] for i in range(len(results))]
    for result, colour in zip(results, colours, strict=True):
        for instance in result.instances:
            mask, box = instance.mask, instance.box
            if zoom < 1:
                mask = cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0
                box = Box.around(mask)
            tint(canvas, mask, box, colour, thickness)
        for rival in result.rivals:
            x0, y0, x1, y1 = (round(side * zoom) for side in rival.box)
            cv2.rectangle(canvas, (x0, y0), (x1 - 1, y1 - 1), colour)
    line = round(36 * scale)
    for row, (result, colour) in enumerate(zip(results, colours, strict=True)):
        score = f" {result.score:.2f}" if result.present else ""
        words = result.reading if result.reading and result.query.startswith("{") else result.query
        caption = f"{result.state}{score}  {words[:_CAPTION_CHARS]}"
        (width, _), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, scale, thickness)
        canvas[row * line : (row + 1) * line, : width + line // 2] //= 4
        corner = line // 4, (row + 1) * line - line // 4
        cv2.putText(
            canvas, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, thickness, cv2.LINE_AA
        )
    return canvas


class VideoWriter:
    """H.264 from time 0, at the stamps' pace. Later frames are scaled to the size of the first."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path = path
        self._whole_bytes: int | None = None
        """Where a write has failed: how much of the file was whole before it."""
        self._container = av.open(str(path.resolve()), "w", options=_FRAGMENTED)
        self._stream = self._container.add_stream(
            "libx264", rate=Fraction(fps).limit_denominator(1001)
        )
        self._stream.codec_context.time_base = _TICK
        self._stream.options = {"preset": "veryfast", "crf": "20", "tune": "zerolatency"}
        self._playhead = Playhead(fps)
        self._tick = -1

    def write(self, rgb: Image, stamp_s: float) -> None:
        if self._tick < 0:
            # H.264's usual pixel format needs even sides.
            self._stream.height, self._stream.width = (side + side % 2 for side in rgb.shape[:2])
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        self._tick = max(round(self._playhead.advance(stamp_s) / _TICK), self._tick + 1)
        frame.pts, frame.time_base = self._tick, _TICK
        before = self._path.stat().st_size if self._path.exists() else 0
        try:
            self._container.mux(self._stream.encode(frame))
        except OSError:
            self._whole_bytes = before
            raise

    def close(self) -> None:
        if self._whole_bytes is not None:
            with suppress(OSError):
                self._container.close()
            os.truncate(self._path, self._whole_bytes)
            return
        if self._tick >= 0:
            self._container.mux(self._stream.encode())
        self._container.close()
