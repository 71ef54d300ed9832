"""A virtual camera that pans over three of scikit-image's photos and back."""

from collections.abc import Iterator

import cv2
import numpy as np
from skimage import data

from orvos_core.video.sources import Footage, Stamped

QUERY = "the cup"
_WIDTH, _HEIGHT = 480, 320
# (seconds, place): a place counts photos from the left. The camera rests on the cup.
_PATH = ((0, 0), (1.5, 1), (2, 1), (3.5, 2))


def demo_footage(fps: float = 8.0, slowdown: float = 1.0) -> Footage:
    """The cup enters, stays and leaves, between a cat and a rocket."""
    photos = data.chelsea(), data.coffee(), data.rocket()
    wall = np.hstack(
        [cv2.resize(p, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA) for p in photos]
    )
    times, places = zip(*_PATH, strict=True)
    count = round(times[-1] * slowdown * fps) + 1

    def frames() -> Iterator[Stamped]:
        for i in range(count):
            left = round(np.interp(i / fps / slowdown, times, places) * _WIDTH)
            yield wall[:, left : left + _WIDTH].astype(np.uint8), i / fps

    return Footage(frames(), fps, count)
