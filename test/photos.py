"""Small scenes made from scikit-image's photos."""

import cv2
import numpy as np
from skimage import data

SIDE = 240


def square(photo):
    margin = (photo.shape[1] - photo.shape[0]) // 2
    return cv2.resize(
        photo[:, margin : margin + photo.shape[0]], (SIDE, SIDE), interpolation=cv2.INTER_AREA
    )


CUP, CAT = square(data.coffee()), square(data.chelsea())


def cups_on_gravel(*lefts):
    """Copies of the cup, with their left edges at these columns of a 640x320 ground."""
    ground = np.repeat(cv2.resize(data.gravel(), (640, 320))[..., None], 3, axis=2)
    for left in lefts:
        ground[80:240, left : left + 160] = cv2.resize(
            CUP, (160, 160), interpolation=cv2.INTER_AREA
        )
    return ground
