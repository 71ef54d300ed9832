"""Tells whether SAM 2's next mask is still on the object of its last."""

from typing import NamedTuple

import cv2
import numpy as np

from orvos_core.tracking.mask_look import MaskLook, detail
from orvos_core.types.geometry import Box, Floats, Image, Mask, bounds, mask_iou
from orvos_core.video.frames import Frame, noise_level
from orvos_core.video.patches import halved, mask_colours

_BURST_GROWTH = 6
_BURST_MIN_SHARE = 0.3
_SAME_COLOURS = 0.5
_SAME_SHAPE_IOU = 0.9
_OTHER_EDGES = 0.45
_SMUDGED = 0.7
_KEPT_DETAIL, _LEAST_DETAIL = 0.3, 1.5
"""The blur of a quick hand leaves a third. The second is in grey levels, and under it is noise."""
_WITHIN_SHARE, _ELSEWHERE_SHARE = 0.03, 0.7
_UNCHANGED_SHARE = 0.9


class LastSeen(NamedTuple):
    """An object on the last frame where SAM 2 found it."""

    mask: Mask
    share: float
    colours: Floats
    appearance: MaskLook
    half: Image
    """The frame at half size."""
    detail: float
    view_detail: float
    """How much fine texture it has, and the whole frame."""

    @classmethod
    def on(cls, frame: Frame, mask: Mask, box: Box) -> "LastSeen":
        share, colours = np.count_nonzero(mask) / mask.size, mask_colours(frame.rgb, mask, box)
        appearance, half = MaskLook(frame, mask, box), halved(frame.picture, 1)
        window = _at_half(box, half)
        details = detail(half[window], mask[::2, ::2][window]), detail(frame.thumbnail.grey)
        return cls(mask, float(share), colours, appearance, half, *details)

    def is_smeared_in(self, now: "LastSeen") -> bool:
        """Whether it has lost its texture, by more than dimmer light or a change of focus takes."""
        expected = self.detail * min(now.view_detail / max(self.view_detail, 1e-3), 1)
        return expected > _LEAST_DETAIL and now.detail < _KEPT_DETAIL * expected

    def is_unchanged_since(self, half: Image, box: Box) -> bool:
        window = _at_half(box, half)
        return bool(unchanged(half[window], self.half[window]).mean() > _UNCHANGED_SHARE)

    def is_continued_by(self, now: "LastSeen", frame: Frame, box: Box) -> bool:
        # A mask that floods the frame or changes colour in one step has jumped to the background.
        if now.share > max(_BURST_MIN_SHARE, _BURST_GROWTH * self.share):
            return False
        if now.colours @ self.colours < _SAME_COLOURS or self.is_smeared_in(now):
            return False
        window = _at_half(box, now.half)
        own, old = now.mask[::2, ::2][window], self.mask[::2, ::2][window]
        same, beside = unchanged(self.half[window], now.half[window]), own & ~old
        # Or it has moved to something that already stood beside the object.
        if beside.sum() > _ELSEWHERE_SHARE * own.sum() and same[beside].mean() > _UNCHANGED_SHARE:
            return False
        evidence = self.appearance.evidence(frame, now.mask, box)
        if evidence.confirms or evidence.edges >= _OTHER_EDGES:
            return True
        # Or it outlines the place where the object was. A thing that changes shape leaves that.
        is_within = beside.sum() < _WITHIN_SHARE * own.sum()
        is_a_part = is_within and same[own].mean() > _UNCHANGED_SHARE
        is_stuck = mask_iou(now.mask, self.mask) > _SAME_SHAPE_IOU
        # It keeps any colours of its own meanwhile, and does not fade.
        is_other = evidence.colours is not None or evidence.strength < _SMUDGED
        return not is_stuck and bool(is_a_part or not (is_within or is_other))


def unchanged(before: Image, now: Image) -> Mask:
    return cv2.inRange(cv2.absdiff(now, before), (0, 0, 0), (noise_level(before),) * 3) > 0


def _at_half(box: Box, half: Image) -> tuple[slice, slice]:
    return box.scaled(0.5, 0.5).intersect(bounds(half)).slices
