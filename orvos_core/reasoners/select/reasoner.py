"""One answer: propose, keep what moves as asked, judge a shortlist, then apply the order."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from orvos_core.camera import Frame, Glimpse
from orvos_core.config.select import SelectConfig
from orvos_core.geometry import bounds
from orvos_core.reasoners import Answer, Referent
from orvos_core.reasoners.select import motion
from orvos_core.reasoners.select.candidates import Candidate, Candidates
from orvos_core.reasoners.select.detector import Detector
from orvos_core.reasoners.select.evidence import Weigher, fit
from orvos_core.reasoners.select.judge import Judge
from orvos_core.reasoners.select.labels import head_label
from orvos_core.reasoners.select.ordering import arrange
from orvos_core.reasoners.select.query import Query, parse
from orvos_core.reasoners.select.views import Outliner
from orvos_core.reasoners.select.vocabulary import Motion, Order

_TIE_MARGIN = 1.0
_NESTED_SHARE = 0.8


@dataclass
class SelectState:
    query: Query
    weigher: Weigher
    candidates: Candidates = field(default_factory=Candidates)


class SelectReasoner:
    def __init__(
        self, config: SelectConfig, detector: Detector, judge: Judge, outline: Outliner
    ) -> None:
        self._config = config
        self._detector = detector
        self.judge = judge
        self._outline = outline

    def start(self, query: str) -> SelectState:
        parsed = parse(query)
        label = head_label(parsed.description, self._detector.labels)
        return SelectState(parsed, Weigher(parsed, label, self.judge, self._outline, self._config))

    def decide(self, frame: Frame, state: SelectState, interrupt: Callable[[], object]) -> Answer:
        query = state.query
        needs_motion = query.motion in (Motion.MOVING, Motion.STILL)
        if query.unsupported:
            return Answer(unsupported=query.unsupported)
        earlier = motion.baseline(frame) if query.motion else None
        if needs_motion and not earlier:
            return Answer(undecided=True)

        proposals = frame.shared(self._detector, lambda: self._detector.propose(frame.rgb))
        candidates = state.candidates.update(frame, proposals)
        movers = self._movers(frame, earlier, candidates) if earlier else set()
        if needs_motion:
            candidates = [c for c in candidates if (c in movers) == (query.motion is Motion.MOVING)]
        margins = state.weigher.margins(frame, self._shortlist(frame, state, candidates), interrupt)
        passed = {c: margin for c, margin in margins.items() if margin > 0}
        matches = _distinct(state.weigher.best_first(passed), passed, state.weigher)
        matches = [c for c in matches if c in movers] or matches
        if query.order:
            matches = _in_order(matches, query.order, frame)[query.rank : query.rank + 1]
        elif matches and not query.plural:
            bar = fit(matches[0], margins[matches[0]]) - _TIE_MARGIN
            matches = [c for c in matches if fit(c, margins[c]) >= bar]
        return Answer(tuple(Referent(c.box, 1 / (1 + math.exp(-margins[c]))) for c in matches))

    def _movers(
        self, frame: Frame, earlier: Glimpse, candidates: Sequence[Candidate]
    ) -> set[Candidate]:
        flow = frame.shared(motion.Flow, lambda: motion.Flow(frame, earlier))
        speeds = flow.speeds([c.box for c in candidates])
        return {
            c
            for c, speed in zip(candidates, speeds, strict=True)
            if speed >= self._config.min_speed
        }

    def _shortlist(
        self, frame: Frame, state: SelectState, candidates: Sequence[Candidate]
    ) -> list[Candidate]:
        """The query's class, in the query's order; then the most prominent, furniture last."""
        prominent = sorted(
            candidates,
            key=lambda c: (
                state.weigher.backdrop(c) > 0.5,
                -c.proposal.objectness * c.box.area**0.5,
            ),
        )
        named = [c for c in prominent if state.weigher.agreement(c) > 0]
        others = [c for c in prominent if c not in named]
        if state.query.order:
            named = _in_order(named, state.query.order, frame)
        return (named + others)[: self._config.max_candidates + state.query.rank]


def _in_order(candidates: Sequence[Candidate], order: Order, frame: Frame) -> list[Candidate]:
    return [candidates[i] for i in arrange([c.box for c in candidates], order, bounds(frame.rgb))]


def _distinct(
    best_first: Sequence[Candidate], margins: dict[Candidate, float], weigher: Weigher
) -> list[Candidate]:
    """Of nested boxes keep one: the cat and not its sofa, and the whole cat and not its head."""

    def within(inner: Candidate, outer: Candidate) -> bool:
        return inner.box.share_inside(outer.box) >= _NESTED_SHARE

    strength = {c: (weigher.agreement(c) > 0, margins[c]) for c in best_first}
    kept: list[Candidate] = []
    for c in best_first:
        contents = (o for o in best_first if within(o, c) and o.proposal.label != c.proposal.label)
        only_holds_it = any(strength[o] > strength[c] for o in contents)
        if not only_holds_it and not any(within(c, k) or within(k, c) for k in kept):
            kept.append(c)
    return kept
