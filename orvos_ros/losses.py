"""Notices images that the middleware lost, by the gaps in a steady camera's stamps."""

from collections import deque

import numpy as np

_STEPS = 90
_OFF_BEAT, _STEADY_SHARE = 0.2, 0.9
_MAX_RUN = 10
"""More in a row are a pause."""
_NOTABLE_SHARE = 0.15


class Losses:
    def __init__(self) -> None:
        self._stamps: deque[float] = deque(maxlen=_STEPS + 1)

    def add(self, stamp_s: float) -> None:
        self._stamps.append(stamp_s)

    def share(self) -> float:
        """Of the recent images. 0 for a few, and for a camera that keeps no beat."""
        steps = np.diff(self._stamps)
        if len(steps) < _STEPS or steps.min() <= 0:
            return 0
        beats = steps / np.median(steps[steps < 1.5 * np.quantile(steps, 0.1)])
        whole = beats.round()
        if np.mean(np.abs(beats - whole) < _OFF_BEAT) < _STEADY_SHARE:
            return 0
        whole = whole[whole <= _MAX_RUN]
        share = float(1 - len(whole) / whole.sum())
        return share if share >= _NOTABLE_SHARE else 0
