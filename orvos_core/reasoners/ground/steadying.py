"""Hysteresis: which verified boxes are the referents, given those of the last answer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from orvos_core.tracking.associate import associate
from orvos_core.types.geometry import Box, Image, bounds, box_array, pairwise_ious
from orvos_core.video.flow import Flow
from orvos_core.video.frames import Frame

_MARGIN_ODDS = math.e
SAME_OBJECT_IOU = 0.4
_MAX_GREY_CHANGE = 16


@dataclass(frozen=True)
class Held:
    box: Box
    score: float
    named: bool = True
    """False if the model left it out, and it was kept."""
    in_place: bool = True
    """False if its box no longer looks as it did."""


def settle(
    held: Sequence[Held], boxes: Sequence[Box], verify: Callable[[Box], float], threshold: float
) -> list[Held]:
    """A newcomer must reach `threshold`, and a referent stays down to a margin below it.

    A referent that the model leaves out is kept for one answer if it still reaches the threshold.
    Newcomers wait for that answer, unless one is better by the margin.
    """
    overlaps = pairwise_ious(box_array(boxes), box_array([old.box for old in held]))
    same = associate(np.where(overlaps >= SAME_OBJECT_IOU, overlaps, 0))
    found = [Held(box, verify(box)) for box in boxes]
    staying = [found[i] for i in same if found[i].score >= margin_below(threshold)]
    new = [one for i, one in enumerate(found) if i not in same and one.score >= threshold]
    left_out = [old for j, old in enumerate(held) if j not in same.values()]
    bar = max([threshold, *(margin_below(one.score) for one in new)])
    again = (Held(o.box, verify(o.box), named=False) for o in left_out if o.named and o.in_place)
    return staying + ([old for old in again if old.score >= bar] or new)


def bring_forward(held: Sequence[Held], before: Image, frame: Frame) -> list[Held]:
    """Moves the boxes by the flow from an earlier frame's grey thumbnail."""
    if not held:
        return []
    now = frame.thumbnail.grey
    flow = Flow(before, now, frame.shape, fine=True)
    x, y = now.shape[1] / frame.shape[1], now.shape[0] / frame.shape[0]
    moved = []
    for old in held:
        rows, columns = old.box.scaled(x, y).slices
        patch = before[rows, columns]
        box = flow.moved(old.box)
        dx, dy = (box.x0 - old.box.x0) * x, (box.y0 - old.box.y0) * y
        height, width = patch.shape
        centre = columns.start + (width - 1) / 2 + dx, rows.start + (height - 1) / 2 + dy
        change = cv2.absdiff(patch, cv2.getRectSubPix(now, (width, height), centre)).mean()
        box = box.intersect(bounds(frame.rgb))
        if min(box.width, box.height) >= 1:
            moved.append(replace(old, box=box, in_place=bool(change <= _MAX_GREY_CHANGE)))
    return moved


def margin_below(score: float) -> float:
    return score / (score + _MARGIN_ODDS * (1 - score))
