"""Which results are sure enough to be labels. Unlike a stream, this may look ahead."""

from collections.abc import Sequence
from itertools import groupby

from orvos_core.api.result import State

MIN_SCORE = 0.55
_FLICKER_S = 0.6


def sure_frames(states: Sequence[State], scores: Sequence[float], fps: float) -> list[bool]:
    """Leaves out weak matches, non-answers, and a target that blinks on or off for a moment."""
    runs = [(state, len(list(run))) for state, run in groupby(states)]
    steady = []
    for number, (state, length) in enumerate(runs):
        blinks = 0 < number < len(runs) - 1 and length <= max(_FLICKER_S * fps, 1)
        steady += [state in (State.PRESENT, State.ABSENT) and not blinks] * length
    return [
        is_steady and (state is State.ABSENT or score >= MIN_SCORE)
        for is_steady, state, score in zip(steady, states, scores, strict=True)
    ]
