"""Pixels of more than 8 bits to 8, by a mapping that holds still from frame to frame."""

import math
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from orvos_core.types.geometry import Image

_SENSOR_BITS = (8, 10, 12, 14, 16)
_SAMPLES = 1 << 16
_OUTLIERS = 0.0005
"""The share at each end that may be dead or hot pixels."""
_LEAST_SPAN = 32
"""Counts. Stretching fewer would show only noise."""
_DETAILED_VALUES = 64
_PATIENCE_FRAMES = 30
_GLIDE = 0.01
"""The most that black or white drifts in a frame, as a share of the span between them."""


class _Range(NamedTuple):
    low: float
    high: float

    @property
    def span(self) -> float:
        return self.high - self.low


class Levels:
    """One per image source.

    A picture is scaled by the bit depth that it fills, or stretched if it lies in a narrow band,
    as a thermal camera's does. Later frames keep that mapping. It drifts once it has fitted badly
    for a while, and jumps only for a frame that it would make unreadable.
    """

    def __init__(self) -> None:
        self._window: _Range | None = None
        self._kind: object = None
        self._misfits = 0

    def to_8_bits(self, pixels: NDArray[Any]) -> Image:
        if pixels.dtype == np.uint8:
            return cast(Image, pixels)
        if (kind := (pixels.shape, pixels.dtype)) != self._kind:
            self._kind, self._window = kind, None
        window = self._window_for(pixels)
        with np.errstate(all="ignore"):
            scaled = np.subtract(pixels, window.low, dtype=np.float32)
            scaled *= 255 / window.span
        np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled)  # These also make NaN black.
        return cast(Image, np.rint(scaled, out=scaled).astype(np.uint8))

    def _window_for(self, pixels: NDArray[Any]) -> _Range:
        stride = math.ceil(math.sqrt(pixels.size / _SAMPLES))
        sample = pixels[::stride, ::stride]
        values = np.sort(sample[np.isfinite(sample)].astype(np.float32))
        if not values.size:
            return self._window or _Range(0, 1)
        spared = int(values.size * _OUTLIERS)
        used = _Range(float(values[spared]), float(values[-1 - spared]))
        if not used.span:
            used = _Range(float(values[0]), float(values[-1]))
        fit = _fit(used, pixels.dtype.kind == "f")
        if not used.span:  # A blank frame says nothing of the camera.
            return self._window or fit
        if self._window is None or _is_unreadable(values, used, fit, self._window):
            self._window, self._misfits = fit, 0
        elif self._misfits < _PATIENCE_FRAMES:
            self._misfits = self._misfits + 1 if _fits_badly(used, self._window) else 0
        else:
            step = _GLIDE * self._window.span
            moves = np.subtract(fit, self._window)
            self._window = _Range(*map(float, self._window + moves * step / max(*abs(moves), step)))
            if abs(moves).max() <= step:
                self._misfits = 0
        return self._window


def _fit(used: _Range, is_float: bool) -> _Range:
    whites = [1] * is_float + [2**bits - 1 for bits in _SENSOR_BITS]
    white = next((white for white in whites if used.high <= white), used.high)
    if not used.span or (used.low >= 0 and used.span >= white / 4):
        return _Range(0, white)
    margin = 0 if is_float else max(_LEAST_SPAN - used.span, 0) / 2
    return _Range(used.low - margin, used.high + margin)


def _is_unreadable(values: NDArray[np.float32], used: _Range, fit: _Range, window: _Range) -> bool:
    has_more_bits = fit.low == window.low == 0 and used.high > window.high
    is_clipped = abs(values[values.size // 2] - sum(window) / 2) > 0.55 * window.span
    is_flattened = used.span < window.span / 32 and np.unique(values).size > _DETAILED_VALUES
    return has_more_bits or is_clipped or is_flattened


def _fits_badly(used: _Range, window: _Range) -> bool:
    overshoot = max(window.low - used.low, used.high - window.high)
    return overshoot > window.span / 20 or used.span < window.span / 8
