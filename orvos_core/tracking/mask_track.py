"""One mask as SAM 2 follows it. Streams that began it alike share each step."""

import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np

from orvos_core.tracking.carry import Carried
from orvos_core.tracking.continuity import LastSeen, unchanged
from orvos_core.types.geometry import Box, Image, Mask, bounds, mask_iou
from orvos_core.types.result import Instance
from orvos_core.video.flow import Flow
from orvos_core.video.frames import Frame
from orvos_core.video.patches import halved
from orvos_core.video.stamps import has_ticked

if TYPE_CHECKING:
    from orvos_core.tracking.sam2.memory import Memory
    from orvos_core.tracking.sam2.model import Sam2

NOWHERE = Box(0, 0, 0, 0)
_PERIOD_S = 1 / 8
_CARRIED_IOU = 0.8
"""With SAM 2's last mask. Carrying errs by a third of the change."""
_TRAIL_STEPS = 512
_STILL_SHARE = 0.002
_STILL_MARGIN = 0.1
_unshared = itertools.count()


@dataclass(frozen=True, eq=False)
class MaskTrack:
    """Each step gives a new one, so a step never depends on who else has taken it."""

    key: Hashable
    """Equal for tracks that may stand in for each other."""
    began_s: float
    memory: "Memory | Frame"
    """The frame that its mask was given on, until it first has to be followed."""
    mask: Mask | None
    """None while it is lost."""
    last_seen: LastSeen | None
    """None if its prompt gave no mask."""
    index: int
    trail: tuple[tuple[float, Box], ...]
    window: Box
    pixels: Image
    """What the window showed when SAM 2 last looked, at half size."""
    outlined: Frame
    """The last frame that SAM 2's own mask held for."""
    flows: tuple[Flow, ...] = ()
    """From there to the frame that the mask has been carried to."""
    is_refuted: bool = False
    """It is lost, and since then SAM 2 has outlined something that did not look like it."""
    lost_on: Image | None = None
    """While it is lost, the first frame that did not show it, at half size."""

    @classmethod
    def start(cls, sam: "Sam2", frame: Frame, box: Box, mask: Mask | None) -> "MaskTrack":
        key = (frame.index, box) if mask is None else next(_unshared)

        def begin() -> "MaskTrack":
            memory: Memory | Frame = frame
            if (own := mask) is None:
                prediction, memory = sam.start(frame, box)
                own = prediction.mask
            place = Box.around(own)
            seen = LastSeen.on(frame, own, place) if place.area else None
            trail, view = ((frame.time_s, place),), _view(frame, place)
            shown = own if seen else None
            return cls(
                key, frame.time_s, memory, shown, seen, frame.index, trail, *view, frame.bare()
            )

        return _once(sam, frame, key, begin)

    @property
    def box(self) -> Box:
        return self.trail[-1][1]

    def nearest(self, time_s: float) -> tuple[float, Box]:
        """The time of its step nearest to this one, and its box then."""
        return min(self.trail, key=lambda step: abs(step[0] - time_s))

    def followed(self, sam: "Sam2", frame: Frame, exact: bool = True) -> "MaskTrack":
        """If `exact` it is given every frame, and carried through some of a fast camera's.

        Otherwise it may take the step of a track that began alike by other frames.
        """
        if frame.index == self.index:
            return self
        key = hash((self.key, frame.index)) if exact else self.key
        return _once(sam, frame, key, lambda: replace(self._step(sam, frame, exact), key=key))

    def is_borne_out_by(self, other: "MaskTrack", frame: Frame) -> bool:
        """Whether the other's mask, which is of this frame, looks as this one's object last did."""
        if not self.last_seen or other.mask is None:
            return False
        return self.last_seen.appearance.evidence(frame, other.mask, other.box).confirms

    def has_left_behind(self, other: "MaskTrack") -> bool:
        """Whether the other is on a smear that has lain there ever since this one was lost."""
        last, now = self.last_seen, other.last_seen
        if self.lost_on is None or other.mask is None or not (last and now):
            return False
        return last.is_smeared_in(now) and now.is_unchanged_since(self.lost_on, other.box)

    def _step(self, sam: "Sam2", frame: Frame, may_carry: bool) -> "MaskTrack":
        if not (last := self.last_seen):
            return self._marked(frame, self.box)
        if not self.flows and self._is_still(frame, last.share):
            half = last.half if self.mask is None else halved(frame.picture, 1)
            return replace(self, last_seen=last._replace(half=half))._marked(frame, self.box)
        if may_carry and (carried := self._carried(frame, last)):
            return carried
        memory = self.memory
        if isinstance(memory, Frame):
            _, memory = sam.start(memory, Box.around(last.mask), last.mask)
        prediction = sam.follow(frame, memory)
        mask, place = prediction.mask, Box.around(prediction.mask)
        seen = LastSeen.on(frame, mask, place) if place.area else None
        if seen and last.is_continued_by(seen, frame, place):
            memory = sam.remember(frame, prediction, memory)
            after = replace(self, mask=mask, last_seen=seen, is_refuted=False, lost_on=None)
        else:
            is_refuted = self.is_refuted or bool(seen)
            lost_on = halved(frame.picture, 1) if self.lost_on is None else self.lost_on
            after, place = replace(self, mask=None, is_refuted=is_refuted, lost_on=lost_on), NOWHERE
        window, pixels = _view(frame, place)
        return replace(after._marked(frame, place), memory=memory, window=window, pixels=pixels)

    def _carried(self, frame: Frame, last: LastSeen) -> "MaskTrack | None":
        """None where SAM 2 must look: on its turn, or if the outline or the look has changed."""
        is_due = has_ticked(self.trail[-1][0], frame.time_s, _PERIOD_S)
        if is_due or self.mask is None or not frame.flow or frame.index != self.index + 1:
            return None
        flows = *self.flows, frame.flow
        carried = Carried(Instance(0, 1, last.mask), self.outlined, is_checked=False)
        moved = carried.advance(frame, flows)
        if not moved or mask_iou(moved.mask, last.mask) < _CARRIED_IOU or frame.is_abrupt():
            return None
        if not last.appearance.evidence(frame, moved.mask, moved.box).confirms:
            return None
        marked = self._marked(frame, moved.box)
        return replace(marked, mask=moved.mask, outlined=self.outlined, flows=flows)

    def _marked(self, frame: Frame, place: Box) -> "MaskTrack":
        trail = (*self.trail[1 - _TRAIL_STEPS :], (frame.time_s, place))
        return replace(self, index=frame.index, trail=trail, outlined=frame.bare(), flows=())

    def _is_still(self, frame: Frame, share: float) -> bool:
        same = unchanged(self.pixels, halved(frame.picture, 1)[self.window.slices])
        changed = same.size - np.count_nonzero(same)
        return bool(changed <= _STILL_SHARE * share * frame.rgb[..., 0].size / 4)


def _view(frame: Frame, place: Box) -> tuple[Box, Image]:
    """Around the place, or for a track that is lost the whole frame."""
    half, margin = halved(frame.picture, 1), _STILL_MARGIN * place.area**0.5 + 4
    around = place.padded(margin, margin).scaled(0.5, 0.5).intersect(bounds(half))
    window = around if place.area else bounds(half)
    return window, half[window.slices]


def _once(sam: "Sam2", frame: Frame, key: Hashable, step: Callable[[], MaskTrack]) -> MaskTrack:
    """The frame holds it only as long as a stream does."""
    tracks: WeakValueDictionary[Hashable, MaskTrack]
    tracks = frame.picture.shared((MaskTrack, sam), WeakValueDictionary)
    track = tracks[key] = tracks.get(key) or step()
    return track
