"""Which results are sure enough to be labels. Unlike a stream, this may look ahead."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from orvos_core.api.camera import CameraFrame
from orvos_core.api.stream import Stream
from orvos_core.config.queries import is_json, shortened
from orvos_core.tools.labelling.outlines import Outline
from orvos_core.types.errors import OrvosError
from orvos_core.types.result import Result, State

MIN_SCORE = 0.55
NEAR_MISS = 0.15
_FLICKER_S = 0.6


class Label(NamedTuple):
    """What one query names on one frame."""

    state: State
    score: float
    """As `score_of` gives it."""
    outlines: Sequence[Outline]


def answered(stream: Stream, frame: CameraFrame) -> Result:
    result = stream.process(frame)
    if result.state in (State.ERROR, State.UNSUPPORTED):
        asked = result.reading if is_json(stream.query) and result.reading else stream.query
        raise OrvosError(f"cannot label {shortened(asked)!r}: {result.reason}")
    return result


def score_of(result: Result) -> float:
    """How well the best object fits, in a mask or not. The mask of one of two equals is a guess."""
    if result.state is State.ABSENT:
        return result.near_miss
    return 0.0 if result.is_tied else result.score


def sure_frames(states: Sequence[State], scores: Sequence[float], fps: float) -> list[bool]:
    """Leaves out weak matches, near misses, non-answers, and a target that blinks on or off."""
    runs = [(state, len(list(run))) for state, run in groupby(states)]
    steady = []
    for number, (state, length) in enumerate(runs):
        blinks = 0 < number < len(runs) - 1 and length <= max(_FLICKER_S * fps, 1)
        steady += [state in (State.PRESENT, State.ABSENT) and not blinks] * length
    return [
        is_steady and (score < NEAR_MISS if state is State.ABSENT else score >= MIN_SCORE)
        for is_steady, state, score in zip(steady, states, scores, strict=True)
    ]
