"""Turns clues into log odds, reading the costly ones only while the answer is in doubt.

benchmarks/calibrate.py fits the weights in calibration.json.
"""

import json
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

WEIGHTS_FILE = Path(__file__).with_name("calibration.json")


class Readable(Protocol):
    def __getitem__(self, clue: str, /) -> float: ...


class Stage(NamedTuple):
    clues: tuple[str, ...]
    doubt: tuple[float, float] = (0, 0)
    """Log odds in this range go on to the next stage."""


_GLANCE = ("detected", "found", "found_lead", "found_rank", "found_within", "size")
_LOOK = (*_GLANCE, "matched", "matched_lead")
_TRAITS = ("traits_matched", "traits_gain", "colour_lead")
CASCADES = {
    "name": (Stage(_GLANCE, (-6, math.inf)), Stage(_LOOK, (-2.5, 2.5)), Stage((*_LOOK, "judged"))),
    "riddle": (
        Stage(_GLANCE, (-6, math.inf)),
        Stage((*_LOOK, "matched_text"), (-2.5, 2.5)),
        Stage((*_LOOK, "matched_text", "judged")),
    ),
    "traits": (Stage(_TRAITS, (-4, math.inf)), Stage((*_TRAITS, "traits_judged"))),
}
Weights = Sequence[dict[str, float]]
"""For each stage, the weight of each clue, and a `bias`."""


@cache
def fitted(kind: str) -> Weights:
    return list(json.loads(WEIGHTS_FILE.read_bytes())[kind])


def log_odds(kind: str, clues: Readable, weights: Weights | None = None) -> float:
    """By as many stages as there are `weights`, or fewer if one leaves no doubt."""
    for stage, weight in zip(CASCADES[kind], weights or fitted(kind), strict=False):
        odds = weight["bias"] + sum(weight[clue] * clues[clue] for clue in stage.clues)
        if not stage.doubt[0] < odds < stage.doubt[1]:
            break
    return odds


def probability(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2


def both(first: float, second: float) -> float:
    """The log odds of two independent things at once."""
    return -math.log(math.exp(-first) + math.exp(-second) + math.exp(-first - second))
