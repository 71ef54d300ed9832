"""Whether one track fits a description, from all that has been seen of it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from orvos_core.config.select import SelectConfig
from orvos_core.reasoners.select.clues import Verdict
from orvos_core.reservoir import Reservoir

_HALF_LIFE_S = 0.5
_MAX_ODDS = 5
"""So that no one observation outweighs several."""


class Observation(NamedTuple):
    time_s: float
    odds: float


@dataclass
class Belief:
    verdict: Verdict = field(default_factory=Verdict)
    judged_s: float = -math.inf
    odds: float = -math.inf
    """The log odds of a match: the mean of the observations, the recent ones counting most."""
    matches: bool = False
    _past: Reservoir[Observation] = field(default_factory=lambda: Reservoir(8, 32))

    def observe(self, time_s: float, odds: float, config: SelectConfig) -> None:
        self._past.append(Observation(time_s, min(max(odds, -_MAX_ODDS), _MAX_ODDS)))
        past = self._past.read()
        weights = [0.5 ** ((time_s - seen.time_s) / _HALF_LIFE_S) for seen in past]
        self.odds = sum(w * seen.odds for w, seen in zip(weights, past, strict=True)) / sum(weights)
        self.matches = self.odds > self.bar(config)

    def bar(self, config: SelectConfig) -> float:
        """A match stays one until its odds fall well below those that made it one."""
        return config.threshold - config.hysteresis * self.matches
