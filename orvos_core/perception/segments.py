"""Masks of things that no detector has a box for, and what is needed to draw them."""

from typing import NamedTuple, Protocol

import cv2
import numpy as np
from scipy.special import expit

from orvos_core.types.geometry import Box, Mask
from orvos_core.video.frames import Picture


class Segment(NamedTuple):
    box: Box
    mask: Mask
    """Of the whole picture."""
    score: float
    """From 0 to 1. Over 0.5, it is what was asked for."""


class MaskDecoder(Protocol):
    """A promptable segmenter, such as SAM 2."""

    def outline(self, picture: Picture, box: Box) -> Mask:
        """The object in a box."""

    def outlines_at(self, picture: Picture, x: float, y: float) -> list[tuple[Mask, float]]:
        """What a point may belong to, from a detail to a whole, each with its predicted IoU."""


def grown(mask: Mask, radius_px: float) -> Mask:
    """With all that lies within `radius_px` of it."""
    if not mask.any():
        return mask
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3) <= radius_px)


def share_covered(mask: Mask, cover: Mask) -> float:
    return int(np.count_nonzero(mask & cover)) / (int(np.count_nonzero(mask)) or 1)


def probability(log_odds: float) -> float:
    return float(expit(log_odds))
