"""How well each candidate fits a description, and when the judge is worth asking again."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from orvos_core.camera import Frame
from orvos_core.config.select import SelectConfig
from orvos_core.reasoners.select.candidates import Candidate, Verdict
from orvos_core.reasoners.select.judge import Judge
from orvos_core.reasoners.select.labels import SUPPORTS, is_only_name
from orvos_core.reasoners.select.query import Query
from orvos_core.reasoners.select.views import Outliner, View, picture
from orvos_core.reservoir import Reservoir

_LABEL_WEIGHT = 0.5
_HALF_LIFE_S = 0.5
_SHARP_SIDE_PX = 48
_SURE_OBJECTNESS = 0.8
_EPSILON = 0.01


class Observation(NamedTuple):
    time_s: float
    margins: dict[int, float]
    """By candidate id."""


class Weigher:
    """One stream's evidence. A margin is in log odds above the threshold, so above 0 matches."""

    def __init__(
        self, query: Query, label: str | None, judge: Judge, outline: Outliner, config: SelectConfig
    ) -> None:
        self._query = query
        self._label = label
        self._is_only_name = bool(label and is_only_name(query.description, label))
        self._judge = judge
        self._outline = outline
        self._config = config
        self._reservoir: Reservoir[Observation] = Reservoir()

    def agreement(self, candidate: Candidate) -> float:
        """From -1 to 1: how sure the detector is of the query's class. 0 if it names none."""
        return 2 * candidate.proposal.labels[self._label] - 1 if self._label else 0.0

    def backdrop(self, candidate: Candidate) -> float:
        """The chance that it is furniture, unless the query names some."""
        if self._label in SUPPORTS:
            return 0.0
        return sum(candidate.proposal.labels.get(label, 0) for label in SUPPORTS)

    def best_first(self, margins: dict[Candidate, float]) -> list[Candidate]:
        return sorted(margins, key=lambda c: (self.agreement(c) <= 0, -fit(c, margins[c])))

    def margins(
        self, frame: Frame, shortlist: Sequence[Candidate], interrupt: Callable[[], object]
    ) -> dict[Candidate, float]:
        """Each candidate's margin, averaged over its recent observations."""
        if not self._query.description:
            sure = _log_odds(_SURE_OBJECTNESS)
            return {c: _log_odds(c.proposal.objectness) - sure for c in shortlist}
        due = self._due(frame, shortlist)
        margins = {}
        for candidate in shortlist:
            if candidate.verdict is None or candidate is due:
                interrupt()
                candidate.verdict = Verdict(
                    self._evidence(frame, candidate), frame.time_s, candidate.look
                )
            margins[candidate] = self._margin(candidate, candidate.verdict.evidence)
        for leader in self.best_first(margins)[:1]:
            if margins[leader] <= 0 and self._query.has_setting:
                interrupt()
                margins[leader] = max(margins[leader], self._margin_in_setting(frame, leader))

        self._reservoir.append(Observation(frame.time_s, {c.id: m for c, m in margins.items()}))
        past = self._reservoir.read()
        return {c: _recent_mean(past, c.id, frame.time_s) for c in shortlist}

    def _evidence(self, frame: Frame, candidate: Candidate) -> float:
        """A match that the detector does not vouch for must also pass with all else blurred."""
        query = self._query
        evidence = self._ask(frame, candidate, View.CLOSE, query.description)
        if self._margin(candidate, evidence) > 0 and self.agreement(candidate) <= 0:
            return min(evidence, self._ask(frame, candidate, View.ALONE, query.subject))
        return evidence

    def _margin(self, candidate: Candidate, evidence: float) -> float:
        hint = _LABEL_WEIGHT * self.agreement(candidate)
        if not self._is_only_name:
            hint = min(hint, 0)  # The right class says nothing about the other words.
        # On a few blurred pixels the judge's answers drift towards "maybe", which must not pass.
        blur = max(math.log(_SHARP_SIDE_PX / candidate.box.area**0.5), 0)
        return evidence + hint - blur - self.backdrop(candidate) - self._config.threshold

    def _margin_in_setting(self, frame: Frame, candidate: Candidate) -> float:
        """A close crop of "a bus in a city" shows no city: ask about the bus, then stand back."""
        assert candidate.verdict
        evidence = candidate.verdict.in_setting
        if evidence is None:
            evidence = self._ask(frame, candidate, View.ALONE, self._query.subject)
            if self._margin(candidate, evidence) > 0:
                wide = self._ask(frame, candidate, View.WIDE, self._query.description)
                evidence = min(evidence, wide)
            candidate.verdict = replace(candidate.verdict, in_setting=evidence)
        return self._margin(candidate, evidence)

    def _due(self, frame: Frame, shortlist: Sequence[Candidate]) -> Candidate | None:
        """The one verdict to renew: the oldest, so that an answer on a known scene stays quick."""
        ages = {c: frame.time_s - c.verdict.time_s for c in shortlist if c.verdict}
        expired = [c for c in ages if ages[c] >= self._config.rejudge_s]
        return max(expired, key=ages.__getitem__, default=None)

    def _ask(self, frame: Frame, candidate: Candidate, view: View, description: str) -> float:
        judge, box = self._judge, candidate.box
        crop = frame.shared(
            (judge, box, view), lambda: judge.look(picture(frame, box, view, self._outline))
        )
        return judge.evidence(crop, description)


def fit(candidate: Candidate, margin: float) -> float:
    """Among matches, a sentence more likely means the one that is plainer to see."""
    return margin + math.log(candidate.box.area) / 2


def _log_odds(probability: float) -> float:
    return math.log((probability + _EPSILON) / (1 - probability + _EPSILON))


def _recent_mean(past: Sequence[Observation], candidate_id: int, now_s: float) -> float:
    seen = [
        (0.5 ** ((now_s - observation.time_s) / _HALF_LIFE_S), observation.margins[candidate_id])
        for observation in past
        if candidate_id in observation.margins
    ]
    return sum(weight * margin for weight, margin in seen) / sum(weight for weight, _ in seen)
