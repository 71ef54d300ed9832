"""One answer: propose, keep what moves as asked, judge a shortlist, then apply the order."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from orvos_core.camera import Frame
from orvos_core.config import SelectConfig
from orvos_core.geometry import bounds
from orvos_core.reasoners import Answer, Referent
from orvos_core.reasoners.select import motion
from orvos_core.reasoners.select.candidates import Candidate, Candidates, Verdict
from orvos_core.reasoners.select.detector import Detector
from orvos_core.reasoners.select.judge import Judge
from orvos_core.reasoners.select.labels import head_label
from orvos_core.reasoners.select.ordering import arrange
from orvos_core.reasoners.select.query import Query, parse
from orvos_core.reasoners.select.vocabulary import Motion
from orvos_core.reservoir import Reservoir

# Weights and margins are in the judge's units, log odds.
_LABEL_WEIGHT = 1.0
_TIE_MARGIN = 1.0
_HALF_LIFE_S = 0.5
_SURE_OBJECTNESS = 0.8
_NESTED_SHARE = 0.8
_EPSILON = 0.01


class Observation(NamedTuple):
    time_s: float
    evidence: dict[int, float]
    """By candidate id."""


@dataclass
class SelectState:
    query: Query
    label: str | None
    """The detector's class that the query's head noun names."""
    candidates: Candidates = field(default_factory=Candidates)
    reservoir: Reservoir[Observation] = field(default_factory=Reservoir)

    def agreement(self, candidate: Candidate) -> float:
        """From -1 to 1: how sure the detector is of the query's class. 0 if it names none."""
        return 2 * candidate.proposal.labels[self.label] - 1 if self.label else 0.0


class SelectReasoner:
    def __init__(self, config: SelectConfig, detector: Detector, judge: Judge) -> None:
        self._config = config
        self._detector = detector
        self._judge = judge

    def start(self, query: str) -> SelectState:
        parsed = parse(query)
        return SelectState(parsed, head_label(parsed.description, self._detector.labels))

    def decide(self, frame: Frame, state: SelectState, interrupt: Callable[[], object]) -> Answer:
        query = state.query
        if query.unsupported:
            return Answer(unsupported=query.unsupported)
        if query.motion in (Motion.MOVING, Motion.STILL) and not motion.baseline(frame):
            return Answer(undecided=True)
        proposals = frame.shared(self._detector, lambda: self._detector.propose(frame.rgb))
        candidates = state.candidates.update(frame, proposals)
        movers = self._movers(frame, candidates) if query.motion else set()
        if query.motion in (Motion.MOVING, Motion.STILL):
            candidates = [c for c in candidates if (c in movers) == (query.motion is Motion.MOVING)]

        shortlist = self._shortlist(frame, state, candidates)
        margins = self._weigh(frame, state, shortlist, interrupt)
        # Among matches, a sentence more likely means the one that is plainer to see.
        fits = {c: margin + math.log(c.box.area) / 2 for c, margin in margins.items() if margin > 0}
        matches = _distinct(sorted(fits, key=lambda c: (state.agreement(c) <= 0, -fits[c])))
        matches = [c for c in matches if c in movers] or matches
        if query.order:
            ranking = arrange([c.box for c in matches], query.order, bounds(frame.rgb))
            matches = [matches[i] for i in ranking[query.rank : query.rank + 1]]
        elif not query.plural:
            matches = [c for c in matches if fits[c] >= fits[matches[0]] - _TIE_MARGIN]
        return Answer(tuple(Referent(c.box, 1 / (1 + math.exp(-margins[c]))) for c in matches))

    def _movers(self, frame: Frame, candidates: Sequence[Candidate]) -> set[Candidate]:
        if not (earlier := motion.baseline(frame)):
            return set()
        speeds = motion.Flow(frame, earlier).speeds([c.box for c in candidates])
        return {
            c
            for c, speed in zip(candidates, speeds, strict=True)
            if speed >= self._config.min_speed
        }

    def _shortlist(
        self, frame: Frame, state: SelectState, candidates: Sequence[Candidate]
    ) -> list[Candidate]:
        """Those of the query's class, in the query's order; then the most prominent others."""
        prominent = sorted(candidates, key=lambda c: -c.proposal.objectness * c.box.area**0.5)
        named = [c for c in prominent if state.agreement(c) > 0]
        others = [c for c in prominent if c not in named]
        if state.query.order:
            named = [
                named[i]
                for i in arrange([c.box for c in named], state.query.order, bounds(frame.rgb))
            ]
        return (named + others)[: self._config.max_candidates + state.query.rank]

    def _weigh(
        self,
        frame: Frame,
        state: SelectState,
        shortlist: Sequence[Candidate],
        interrupt: Callable[[], object],
    ) -> dict[Candidate, float]:
        """By how much each candidate clears the threshold, from its recent observations."""
        if not state.query.description:
            return {
                c: _log_odds(c.proposal.objectness) - _log_odds(_SURE_OBJECTNESS) for c in shortlist
            }
        due = self._due(frame, shortlist)
        evidence = {}
        for candidate in shortlist:
            if candidate.verdict is None or candidate is due:
                interrupt()
                candidate.verdict = self._verdict(frame, candidate, state.query.description)
            # The right class says nothing about the other words, so a label can only count against.
            doubt = _LABEL_WEIGHT * min(state.agreement(candidate), 0)
            evidence[candidate.id] = candidate.verdict.evidence + doubt
        state.reservoir.append(Observation(frame.time_s, evidence))
        past = state.reservoir.read()
        return {
            c: _recent_mean(past, c.id, frame.time_s) - self._config.threshold for c in shortlist
        }

    def _due(self, frame: Frame, shortlist: Sequence[Candidate]) -> Candidate | None:
        """The one verdict to renew: the oldest, so that an answer on a known scene stays quick."""
        ages = {c: frame.time_s - c.verdict.time_s for c in shortlist if c.verdict}
        expired = [c for c in ages if ages[c] >= self._config.rejudge_s]
        return max(expired, key=ages.__getitem__, default=None)

    def _verdict(self, frame: Frame, candidate: Candidate, description: str) -> Verdict:
        crop = frame.shared(
            (self._judge, candidate.box), lambda: self._judge.look(frame.rgb, candidate.box)
        )
        return Verdict(self._judge.evidence(crop, description), frame.time_s, candidate.look)


def _log_odds(probability: float) -> float:
    return math.log((probability + _EPSILON) / (1 - probability + _EPSILON))


def _recent_mean(past: Sequence[Observation], candidate_id: int, now_s: float) -> float:
    seen = [
        (0.5 ** ((now_s - observation.time_s) / _HALF_LIFE_S), observation.evidence[candidate_id])
        for observation in past
        if candidate_id in observation.evidence
    ]
    return sum(weight * value for weight, value in seen) / sum(weight for weight, _ in seen)


def _distinct(best_first: Sequence[Candidate]) -> list[Candidate]:
    """Of two nested boxes keep the better: the crop of a sofa also shows the cat on it."""
    kept: list[Candidate] = []
    for c in best_first:
        if all(
            max(c.box.share_inside(k.box), k.box.share_inside(c.box)) < _NESTED_SHARE for k in kept
        ):
            kept.append(c)
    return kept
