"""Turns one sequence's stamps into a time that always advances."""

import math
from collections.abc import Callable

_UNSTAMPED_PERIOD_S = 1 / 30
_MAX_JITTER_S = 0.05


def has_ticked(before_s: float, now_s: float, period_s: float) -> bool:
    """Whether a multiple of the period lies between. So all who use it pick the same frames."""
    if not period_s:
        return True
    # The small lead stops rounding in the stamps from pushing a turn to the next frame.
    before, now = (math.floor((time_s + 1e-3) / period_s) for time_s in (before_s, now_s))
    return now > before


class Timeline:
    def __init__(self, first_stamp_s: float, clock: Callable[[], float] | None) -> None:
        """`clock` times the frames whose stamps stand still."""
        self._clock, self._seen_at = clock, clock() if clock else 0.0
        self._last_s = self._newest_s = first_stamp_s
        self._time_s = self._guessed_s = 0.0
        self._period_s = _UNSTAMPED_PERIOD_S

    def is_rewind(self, stamp_s: float) -> bool:
        """Whether it is further back than a jittery clock, or two frames that swapped, explain."""
        return stamp_s < self._newest_s - _MAX_JITTER_S

    def advance(self, stamp_s: float) -> float:
        """Seconds from the first frame to the next, which has this stamp."""
        idle_s, elapsed_s = self._tick(), stamp_s - self._newest_s
        if elapsed_s <= 0:
            step_s = idle_s if stamp_s == self._last_s else self._period_s
            self._guessed_s += step_s
        elif self._guessed_s:
            step_s = max(elapsed_s - self._guessed_s, min(elapsed_s, self._period_s) / 2)
            self._guessed_s = 0.0
        else:
            step_s = elapsed_s
            self._period_s = min(elapsed_s, 2 * self._period_s)  # A stall is not the period.
        self._last_s, self._newest_s = stamp_s, max(stamp_s, self._newest_s)
        self._time_s += step_s
        return self._time_s

    def _tick(self) -> float:
        if self._clock is None:
            return _UNSTAMPED_PERIOD_S
        before, self._seen_at = self._seen_at, self._clock()
        return self._seen_at - before
