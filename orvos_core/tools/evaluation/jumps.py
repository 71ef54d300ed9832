"""Tells a mask that passes to another object from one that moves, grows or shrinks."""

import cv2
import numpy as np

from orvos_core.types.geometry import Box, Floats, Mask

_SAME_OBJECT_SHARE = 0.25


def overlap(a: Mask, b: Mask) -> bool:
    """Whether they share an object. Against the smaller, so a group overlaps each member."""
    shared = np.count_nonzero(a & b)
    smaller = min(np.count_nonzero(a), np.count_nonzero(b))
    return bool(shared and shared >= _SAME_OBJECT_SHARE * smaller)


class Jumps:
    """Give it a clip's masks in order; frames may be left out.

    A step is a jump unless the masks overlap: as they are, or once the first is moved at the
    velocity of the step before or the step after.
    """

    def __init__(self) -> None:
        self.frames: set[int] = set()
        self._recent: list[tuple[int, Mask]] = []

    def add(self, index: int, mask: Mask) -> None:
        if not mask.any():
            self._recent = []
            return
        same_size = [seen for seen in self._recent[-2:] if seen[1].shape == mask.shape]
        self._recent = recent = [*same_size, (index, mask)]
        if len(recent) > 1 and not overlap(recent[-2][1], mask):
            self.frames.add(index)
        if len(recent) == 3:
            for step, other in ((recent[:2], recent[1:]), (recent[1:], recent[:2])):
                (start, before), (end, after) = step
                if end in self.frames and overlap(
                    _moved(before, _velocity(*other) * (end - start)), after
                ):
                    self.frames.remove(end)


def _velocity(first: tuple[int, Mask], second: tuple[int, Mask]) -> Floats:
    start, end = (np.array(Box.around(mask).centre, np.float32) for _, mask in (first, second))
    return (end - start) / np.float32(second[0] - first[0])


def _moved(mask: Mask, by: Floats) -> Mask:
    shift = np.column_stack([np.eye(2), by])
    return cv2.warpAffine(mask.view(np.uint8), shift, mask.shape[::-1], flags=cv2.INTER_NEAREST) > 0
