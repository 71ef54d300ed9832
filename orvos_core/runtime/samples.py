"""Pictures that come with the dependencies, to compile, calibrate and check graphs with."""

from collections.abc import Iterator
from importlib.resources import files
from typing import cast

import cv2
import numpy as np

from orvos_core.types.geometry import Box, Image

_PHOTOS = {
    "astronaut.png": Box(20, 15, 365, 512),
    "coffee.png": Box(170, 15, 412, 305),
    "motorcycle_left.png": Box(115, 75, 690, 450),
    "chelsea.png": Box(10, 0, 400, 300),
    "rocket.jpg": Box(300, 125, 345, 410),
    "camera.png": Box(0, 60, 330, 512),
}


def sample_picture() -> tuple[Image, Box]:
    """A photo at a camera's size, and an object in it."""
    rgb, box = next(sample_photos())
    return cast(Image, cv2.resize(rgb, (640, 480))), box.scaled(640 / 512, 480 / 512)


def sample_photos() -> Iterator[tuple[Image, Box]]:
    """scikit-image's, each with an object. Then two are shown mirrored and overexposed."""
    for number, (name, box) in enumerate([*_PHOTOS.items(), *list(_PHOTOS.items())[1:3]]):
        encoded = np.frombuffer((files("skimage") / "data" / name).read_bytes(), np.uint8)
        bgr = cast(Image, cv2.imdecode(encoded, cv2.IMREAD_COLOR))
        if number >= len(_PHOTOS):
            bgr, width = cast(Image, cv2.convertScaleAbs(bgr[:, ::-1], alpha=1.5)), bgr.shape[1]
            box = Box(width - box.x1, box.y0, width - box.x0, box.y1)
        yield cast(Image, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)), box
