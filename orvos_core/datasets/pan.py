"""A camera that pans and zooms over a still, and the queries whose masks follow by rule."""

import random
from collections.abc import Sequence
from typing import Literal, cast

import cv2
import numpy as np

from orvos_core.datasets.files import Shape
from orvos_core.types.geometry import Box, Image, Mask

Rule = Literal["all", "leftmost", "rightmost"]

FRAMES = 16
WORDINGS: dict[Rule, tuple[str, ...]] = {
    "all": ("the {}", "{}", "every {}", "any {} in view", "each {} you can see"),
    "leftmost": ("the leftmost {}", "the {} on the left", "the {} furthest to the left"),
    "rightmost": ("the rightmost {}", "the {} on the right", "the {} furthest to the right"),
}
_VIEW_SHARE = (0.45, 0.8)
_MAX_SIDE_PX = 640
_SHARE_THAT_COUNTS = 0.25


def camera_path(shape: Shape, aim_y: float, rng: random.Random) -> list[Box]:
    """Each frame's view, from one side of the still to the other, near the row `aim_y`."""
    height, width = shape
    shares = np.linspace(rng.uniform(*_VIEW_SHARE), rng.uniform(*_VIEW_SHARE), FRAMES)
    rows = aim_y + height * np.linspace(rng.uniform(-0.1, 0.1), rng.uniform(-0.1, 0.1), FRAMES)
    progress = np.linspace(0, 1, FRAMES)[:: rng.choice((1, -1))]
    views = []
    for share, row, across in zip(shares, rows, progress, strict=True):
        w, h = max(round(share * width), 1), max(round(share * height), 1)
        x, y = round(across * (width - w)), min(max(round(row - h / 2), 0), height - h)
        views.append(Box(x, y, x + w, y + h))
    return views


def render(still: Image, view: Box) -> Image:
    height, width = still.shape[:2]
    scale = min(_MAX_SIDE_PX / max(height, width), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    method = cv2.INTER_AREA if view.width > size[0] else cv2.INTER_LINEAR
    return cast(Image, cv2.resize(still[view.slices], size, interpolation=method))


def render_target(instances: Sequence[Mask], rule: Rule, view: Box, shape: Shape) -> Mask:
    if rule != "all":
        counted = [m for m in instances if _share_in(m, view) >= _SHARE_THAT_COUNTS]
        counted.sort(key=lambda mask: float(np.nonzero(mask[view.slices])[1].mean()))
        instances = counted[:1] if rule == "leftmost" else counted[-1:]
    target = np.zeros(shape, bool)
    for mask in instances:
        target |= mask
    return render(target * np.uint8(255), view) > 127


def _share_in(mask: Mask, view: Box) -> float:
    return int(np.count_nonzero(mask[view.slices])) / max(int(np.count_nonzero(mask)), 1)
