"""Region overlap J and boundary measure F, as the DAVIS 2017 benchmark defines them."""

import math

import cv2
import numpy as np

from orvos_core.geometry import Mask, mask_iou

_TOLERANCE_OF_DIAGONAL = 0.008


def region_j(truth: Mask, prediction: Mask) -> float:
    return mask_iou(truth, prediction)


def boundary_f(truth: Mask, prediction: Mask) -> float:
    if truth.any() != prediction.any():
        return 0.0
    true_edge, predicted_edge = _edge(truth), _edge(prediction)
    if not true_edge.any() or not predicted_edge.any():
        return float(true_edge.any() == predicted_edge.any())
    radius = math.ceil(_TOLERANCE_OF_DIAGONAL * math.hypot(*truth.shape))
    precision = _share_within(predicted_edge, true_edge, radius)
    recall = _share_within(true_edge, predicted_edge, radius)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _edge(mask: Mask) -> Mask:
    """Pixels that differ from their neighbour to the right, below, or below and to the right."""
    padded = np.pad(mask, ((0, 1), (0, 1)), mode="edge")
    edge: Mask = (mask ^ padded[:-1, 1:]) | (mask ^ padded[1:, :-1]) | (mask ^ padded[1:, 1:])
    return edge


def _share_within(edge: Mask, other: Mask, radius: int) -> float:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    disk = (x * x + y * y <= radius * radius).astype(np.uint8)
    return float(cv2.dilate(other.view(np.uint8), disk)[edge].mean())
