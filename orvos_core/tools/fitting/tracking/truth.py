"""What a frame's true ids say of any box."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.ndimage import find_objects

from orvos_core.datasets.tracked import ARM, GRIPPER
from orvos_core.types.geometry import Box, Floats, areas, box_array, pairwise_ious, shared_areas

MATCH_IOU, NEAR_IOU = 0.5, 0.3
"""A box between the two is neither a thing's own, nor another's."""


class Truth:
    def __init__(self, ids: Any) -> None:
        self._ids, self._boxes = ids, np.zeros((ARM + 1, 4), np.float32)
        for number, place in enumerate(find_objects(ids), 1):
            if place:
                self._boxes[number] = place[1].start, place[0].start, place[1].stop, place[0].stop
        self._boxes[ARM] = Box.around(ids >= GRIPPER)

    def ious(self, boxes: Sequence[Box]) -> Floats:
        """With the box of what shows of each thing, by its number."""
        return pairwise_ious(box_array(boxes), self._boxes)

    def thing_under(self, box: Box) -> int:
        """The one that it fits, or else the one that most of its middle shows. A robot is one."""
        ious = self.ious([box])[0]
        shown = np.bincount(self._ids[box.middle.slices].ravel(), minlength=ARM + 1)
        shown[ARM] += shown[GRIPPER]
        shown[0] //= 2  # A thin thing does not fill even its own box.
        number = int(ious.argmax() if ious.max() >= MATCH_IOU else shown.argmax())
        return ARM if number == GRIPPER else number

    def share_filled(self, box: Box) -> float:
        """By the boxes of the things that lie in it."""
        sizes = areas(self._boxes)
        shared = shared_areas(box_array([box]), self._boxes)[0]
        return float(shared[shared > 0.8 * sizes].sum() / box.area)
