"""One mask as SAM 2 follows it. Streams that began it alike share each step."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import cv2
import numpy as np

from orvos_core.geometry import Box, Floats, Image, Mask, bounds
from orvos_core.video.frames import Frame, noise_level
from orvos_core.video.patches import halved, mask_colours

if TYPE_CHECKING:
    from orvos_core.perception.tracking.memory import Memory
    from orvos_core.perception.tracking.sam2 import Sam2

NOWHERE = Box(0, 0, 0, 0)
_TRAIL_STEPS = 512
_BURST_GROWTH = 6
_BURST_MIN_SHARE = 0.3
_SAME_COLOURS = 0.5
_STILL_SHARE = 0.002
_STILL_MARGIN = 0.1


@dataclass(frozen=True, eq=False)
class MaskTrack:
    """Each step gives a new one, so a step never depends on who else has taken it."""

    origin: Hashable
    """Equal for tracks that began on one frame from one prompt."""
    began_s: float
    memory: "Memory | Frame"
    """The frame that its mask was given on, until it first has to be followed."""
    mask: Mask | None
    """None while it is lost."""
    share: float
    colours: Floats
    """Its share of the frame and its colours, when it was last seen."""
    index: int
    trail: tuple[tuple[float, Box], ...]
    window: Box
    pixels: Image
    """What the window showed when SAM 2 last looked, at half size."""

    @classmethod
    def start(cls, sam: "Sam2", frame: Frame, box: Box, mask: Mask | None) -> "MaskTrack":
        origin = (frame.index, box) if mask is None else object()

        def begin() -> "MaskTrack":
            memory: Memory | Frame = frame
            if (own := mask) is None:
                prediction, memory = sam.start(frame, box)
                own = prediction.mask
            place, share = Box.around(own), float(np.count_nonzero(own) / own.size)
            seen = own if share else None, share, mask_colours(frame.rgb, own, place)
            trail = ((frame.time_s, place),)
            return cls(
                origin, frame.time_s, memory, *seen, frame.index, trail, *_view(frame, place)
            )

        return _once(sam, frame, origin, begin)

    @property
    def box(self) -> Box:
        return self.trail[-1][1]

    def nearest(self, time_s: float) -> tuple[float, Box]:
        """The time of its step nearest to this one, and its box then."""
        return min(self.trail, key=lambda step: abs(step[0] - time_s))

    def followed(self, sam: "Sam2", frame: Frame) -> "MaskTrack":
        if frame.index == self.index:
            return self
        return _once(sam, frame, self.origin, lambda: self._step(sam, frame))

    def _step(self, sam: "Sam2", frame: Frame) -> "MaskTrack":
        if self._is_still(frame):
            return self._marked(frame, self.box)
        memory = self.memory
        if isinstance(memory, Frame):
            assert self.mask is not None
            _, memory = sam.start(memory, self.box, self.mask)
        prediction = sam.follow(frame, memory)
        mask, place = prediction.mask, Box.around(prediction.mask)
        share, colours = np.count_nonzero(mask) / mask.size, mask_colours(frame.rgb, mask, place)
        # A mask that floods the frame or changes colour in one step has jumped to the background.
        is_plausible = 0 < share <= max(_BURST_MIN_SHARE, _BURST_GROWTH * self.share)
        if is_plausible and colours @ self.colours >= _SAME_COLOURS:
            memory = sam.remember(frame, prediction, memory)
            after = replace(self, memory=memory, mask=mask, share=float(share), colours=colours)
        else:
            after, place = replace(self, memory=memory, mask=None), NOWHERE
        window, pixels = _view(frame, place)
        return replace(after._marked(frame, place), window=window, pixels=pixels)

    def _marked(self, frame: Frame, place: Box) -> "MaskTrack":
        trail = (*self.trail[1 - _TRAIL_STEPS :], (frame.time_s, place))
        return replace(self, index=frame.index, trail=trail)

    def _is_still(self, frame: Frame) -> bool:
        now = halved(frame.picture, 1)[self.window.slices]
        noise = (noise_level(self.pixels),) * 3
        same = cv2.countNonZero(cv2.inRange(cv2.absdiff(now, self.pixels), (0, 0, 0), noise))
        return now[..., 0].size - same <= _STILL_SHARE * self.share * frame.rgb[..., 0].size / 4


def _view(frame: Frame, place: Box) -> tuple[Box, Image]:
    """Around the place, or for a track that is lost the whole frame."""
    half, margin = halved(frame.picture, 1), _STILL_MARGIN * place.area**0.5 + 4
    around = place.padded(margin, margin).scaled(0.5, 0.5).intersect(bounds(half))
    window = around if place.area else bounds(half)
    return window, half[window.slices]


def _once(sam: "Sam2", frame: Frame, origin: Hashable, step: Callable[[], MaskTrack]) -> MaskTrack:
    """The frame holds it only as long as a stream does."""
    tracks: WeakValueDictionary[Hashable, MaskTrack]
    tracks = frame.picture.shared((MaskTrack, sam), WeakValueDictionary)
    track = tracks[origin] = tracks.get(origin) or step()
    return track
