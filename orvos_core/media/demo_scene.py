"""A virtual camera that pans over three of scikit-image's photos and back."""

from collections.abc import Iterator

import cv2
import numpy as np
from skimage import data

from orvos_core.media.sources import Footage, Stamped

QUERY = "the cat"
_WIDTH, _HEIGHT = 480, 320
# (seconds, place): a place counts photos from the left. The camera rests on the cat.
_PATH = ((0, 0), (0.25, 0), (2.25, 1), (3, 1), (5, 2), (5.25, 2))


def demo_footage(fps: float = 6.0, slowdown: float = 1.0) -> Footage:
    """The cat enters, stays and leaves, between a cup of coffee and a motorcycle."""
    photos = data.coffee(), data.chelsea(), data.stereo_motorcycle()[0]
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
