"""Makes dark and infrared pictures look like the photos that the networks were trained on."""

from typing import cast

import cv2
import numpy as np

from orvos_core.types.geometry import Floats, Image

_SAMPLE_SIDE_PX = 64
_WHITE_PERCENTILE = 99
_DARK_WHITE = 100
"""A picture whose highlights are below this level is underexposed."""
_TARGET_WHITE = 230
_MAX_GAIN = 16.0
_MIN_CONTRAST = 4
"""Levels between shadows and highlights. With fewer, a gain would bring out only noise."""
_DENOISE_FROM_GAIN = 3.0
_MAX_GREY_CHROMA = 6
_DOTS_SIDE_PX = 480
"""The shorter side at which the next three sizes hold. Dots grow with a larger picture."""
_DOT_SIGMA_PX = 1.2
_DOT_PX = 5
_DOT_CLUSTER_PX = 11
_MIN_DOT_LEVELS = 6
_MIN_DOT_STRENGTH = 0.2
"""Of the strongest dots' response."""
_BLACK_LEVEL = 16
_TILES = 6
_MIN_DOTTED_TILES = 0.6
_MIN_BRIGHT_TO_DARK = 5.0


def enhance(rgb: Image) -> Image:
    """`rgb` itself, unless it is underexposed or shows an infrared projector's dots."""
    if _is_grey(_sample(rgb)):
        grey = cast(Image, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
        scale = max(min(grey.shape) / _DOTS_SIDE_PX, 1)
        bright, dark = _blobs(grey, scale)
        if _are_dots(bright, dark):
            grey = _without_dots(grey, bright, scale)
            # The camera exposed for the dots, so what is left is dim.
            return _brightened(cast(Image, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)), _TARGET_WHITE)
    return _brightened(rgb, _DARK_WHITE)


def _sample(rgb: Image) -> Image:
    """Means of four pixels, on a coarse grid."""
    return cast(Image, cv2.resize(rgb, (_SAMPLE_SIDE_PX,) * 2))


def _is_grey(sample: Image) -> bool:
    red, green, blue = cv2.split(sample)
    return max(cv2.norm(green, other, cv2.NORM_INF) for other in (red, blue)) <= _MAX_GREY_CHROMA


def _brightened(rgb: Image, dark_white: float) -> Image:
    sample = _sample(rgb)
    white = float(np.percentile(np.maximum.reduce(cv2.split(sample)), _WHITE_PERCENTILE))
    if white >= dark_white or np.ptp(cv2.blur(sample, (5, 5)), axis=(0, 1)).max() < _MIN_CONTRAST:
        return rgb
    gain = min(_TARGET_WHITE / max(white, 1), _MAX_GAIN)
    bright = cv2.convertScaleAbs(rgb, alpha=gain)
    if gain >= _DENOISE_FROM_GAIN:
        bright = cv2.fastNlMeansDenoisingColored(bright, None, gain, 2 * gain, 5, 7)
    return cast(Image, bright)


def _blobs(grey: Image, scale: float) -> tuple[Floats, Floats]:
    """How much each pixel is a bright spot and a dark one, by the Hessian. A line is neither."""
    levels = np.log(grey.astype(np.float32) + _BLACK_LEVEL)
    smooth = cv2.GaussianBlur(levels, (0, 0), _DOT_SIGMA_PX * scale)
    xx, yy, xy = (cv2.Sobel(smooth, -1, x, y, scale=scale**2) for x, y in ((2, 0), (0, 2), (1, 1)))
    mean, spread = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
    return np.maximum(-mean - spread, 0), np.maximum(mean - spread, 0)


def _are_dots(bright: Floats, dark: Floats) -> bool:
    """Texture has as many dark spots as bright ones. A projector adds bright ones, all over."""
    bright_tiles, dark_tiles = (
        cv2.resize(spots * spots * spots, (_TILES, _TILES), interpolation=cv2.INTER_AREA)
        for spots in (bright, dark)
    )
    dotted = bright_tiles > _MIN_BRIGHT_TO_DARK * (dark_tiles + 1e-6)
    return bool(dotted.mean() >= _MIN_DOTTED_TILES)


def _without_dots(grey: Image, bright: Floats, scale: float) -> Image:
    """Only the dots are painted over. A median or an opening would take rims and print too."""
    dot, cluster, rim = (
        cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(side * scale) | 1,) * 2)
        for side in (_DOT_PX, _DOT_CLUSTER_PX, 3)
    )
    centres = bright > _MIN_DOT_STRENGTH * np.percentile(bright, _WHITE_PERCENTILE)
    raised = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, cluster) > _MIN_DOT_LEVELS
    dots = cv2.bitwise_and(
        cv2.dilate(centres.astype(np.uint8), dot), cv2.dilate(raised.astype(np.uint8), rim)
    )
    return cast(Image, np.minimum(cv2.inpaint(grey, dots, 3, cv2.INPAINT_NS), grey))
