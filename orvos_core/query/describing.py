"""Scores a scene's objects against a `Describe`, looking closely only where it may matter."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from scipy.special import expit, log_expit

from orvos_core.config.select import SelectConfig
from orvos_core.query import gate
from orvos_core.query.gate import Stage
from orvos_core.query.inspector import Inspector
from orvos_core.query.program import Describe
from orvos_core.query.selection import Belief, Candidate, Verdict
from orvos_core.query.weights import Weights
from orvos_core.scene.objects import Scene, TrackedObject

_HOPELESS = -6.0
_PLAUSIBLE = -2.0
_SURE = 3.0
_DOUBT = 2.0
"""Odds this near the bar are worth the VLM's time."""
_MAX_ODDS = 5.0
"""So that no one observation outweighs several."""
_MAX_LAG = 6.0
_HALF_LIFE_S = 0.5
_WHOLE_SHARE = 0.8
_SHARPNESS = 2.0
_SURE_DETECTION = 0.9
_HOLDER_LEAD = 1.0


@dataclass(frozen=True)
class Describer:
    wanted: Describe
    scene: Scene
    inspector: Inspector
    config: SelectConfig
    weights: Weights
    past: Mapping[int, Belief]
    verified: Collection[int]
    """The objects on which the VLM is to be spent."""

    def candidates(self, looked_at: Sequence[TrackedObject]) -> list[tuple[Candidate, Belief]]:
        """Every plausible object once. Only those in `looked_at` get a look at their crop."""
        kinds = {
            one: self._kind_odds(one, one in looked_at)
            for one in self.scene.objects
            if self._is_held(one) or not one.misses
        }
        kinds = {
            one: odds
            for one, odds in kinds.items()
            if one in looked_at or odds > _PLAUSIBLE or self._is_held(one)
        }
        distinct = self._distinct(kinds)
        judged = [o for o in distinct if o in looked_at and kinds[o] > _PLAUSIBLE - _DOUBT]
        behind = lags(self.wanted, {one: kinds[one] for one in judged}, self.inspector)
        return [self._candidate(one, kinds[one], behind.get(one)) for one in distinct]

    def shortlist(self, everything: bool) -> list[TrackedObject]:
        """Those whose crops are known, and the likeliest of the rest.

        Unless `everything` is wanted, a crowd takes several answers to go through.
        """
        odds = {o: self._glance(o) for o in self.scene.objects if not o.misses}
        order = sorted((o for o in odds if odds[o] > _HOPELESS), key=lambda o: -odds[o])
        most = self.config.max_candidates
        likely = [
            one
            for place, one in enumerate(order)
            if odds[one] > _PLAUSIBLE or place < most or self._is_held(one)
        ]
        if not gate.has_traits(self.wanted):
            likely = [one for one in likely if odds[one] < _SURE and gate.kind_gate(self.wanted)]
        known = [one for one in likely if self.inspector.has_feature("crop", self.wanted, one)]
        new = sorted(
            (one for one in likely if one not in known),
            key=lambda one: (not self._is_held(one), -self._promise(one, odds[one])),
        )
        return known + (new if everything else new[: 2 * most])

    def _feature(self, one: TrackedObject, name: str) -> float:
        return self.inspector.feature(name, self.wanted, one)

    def _is_held(self, one: TrackedObject) -> bool:
        return one.id in self.past and self.past[one.id].matches

    def _keeps_its_belief(self, one: TrackedObject) -> bool:
        """Part of a match, or the place where it should be, says less than is already known."""
        return self._is_held(one) and bool(one.misses or one.share_in_view < _WHOLE_SHARE)

    def _glance(self, one: TrackedObject) -> float:
        if kind := gate.kind_gate(self.wanted):
            return gate.log_odds(kind, Stage.DETECTORS, partial(self._feature, one), self.weights)
        return self._feature(one, "objectness")

    def _promise(self, one: TrackedObject, odds: float) -> float:
        traits = self._feature(one, "traits_found") if gate.has_traits(self.wanted) else 0
        return float(log_expit(odds)) + traits + math.log(one.box.area) / 2

    def _stage(self, one: TrackedObject, vlm_feature: str, odds: float) -> Stage:
        is_known = self.inspector.has_feature(vlm_feature, self.wanted, one)
        is_due = one.id in self.verified and odds < _SURE
        return Stage.VLM if is_known or is_due else Stage.CROP

    def _kind_odds(self, one: TrackedObject, is_looked_at: bool) -> float:
        if self._keeps_its_belief(one):
            return self.past[one.id].kind
        odds, kind = self._glance(one), gate.kind_gate(self.wanted)
        if not (kind and is_looked_at and odds < _SURE):
            return odds
        feature = partial(self._feature, one)
        odds = gate.log_odds(kind, Stage.CROP, feature, self.weights)
        return gate.log_odds(kind, self._stage(one, "verified", odds), feature, self.weights)

    def _traits_odds(self, one: TrackedObject, lag: float) -> float:
        def feature(name: str) -> float:
            return lag if name == "traits_lag" else self._feature(one, name)

        odds = gate.log_odds("traits", Stage.CROP, feature, self.weights)
        stage = self._stage(one, "traits_verified", odds)
        return gate.log_odds("traits", stage, feature, self.weights)

    def _distinct(self, kinds: Mapping[TrackedObject, float]) -> list[TrackedObject]:
        """Of nested boxes keep one: the cat and not its sofa, the whole cat and not its head.

        Two sure detections are two objects, as a child in front of its mother is.
        """
        sure = {one for one in kinds if self._feature(one, "detected") >= _SURE_DETECTION}

        def strength(one: TrackedObject) -> tuple[bool, float]:
            lead = _HOLDER_LEAD * self._is_held(one)
            return not one.misses, min(kinds[one], _MAX_ODDS) + math.log(one.box.area) / 2 + lead

        kept: list[TrackedObject] = []
        for one in sorted(kinds, key=strength, reverse=True):
            if not any(one.nests(other) and not {one, other} <= sure for other in kept):
                kept.append(one)
        return kept

    def _believe(self, one: TrackedObject, kind: float, lag: float | None) -> Belief:
        past, now_s = self.past.get(one.id), self.scene.time_s
        if past and self._keeps_its_belief(one):
            return past
        traits = None if lag is None else _clipped(self._traits_odds(one, lag))
        # Doubts about a glimpse must not hold back the full view, so only a match has inertia.
        if not (past and past.matches):
            return Belief(_clipped(kind), traits, now_s, 1, False)
        total = 1 + past.total_weight * 0.5 ** ((now_s - past.time_s) / _HALF_LIFE_S)
        if traits is not None and past.traits is not None:
            traits = past.traits + (traits - past.traits) / total
        return Belief(past.kind + (_clipped(kind) - past.kind) / total, traits, now_s, total, True)

    def _candidate(
        self, one: TrackedObject, kind: float, lag: float | None
    ) -> tuple[Candidate, Belief]:
        belief = self._believe(one, kind, lag)
        bar = self.config.threshold - self.config.hysteresis * belief.matches
        kind_name, traits_name = condition_names(self.wanted)
        odds = {kind_name: belief.kind}
        if gate.has_traits(self.wanted):
            odds[traits_name] = min(bar, 0) if belief.traits is None else belief.traits
        verdicts = tuple(
            Verdict(name, float(expit(x)), x > bar, float(expit(_SHARPNESS * (x - bar))))
            for name, x in odds.items()
        )
        if gate.has_traits(self.wanted) and belief.traits is None:
            verdicts = verdicts[0], verdicts[1]._replace(weight=0.5, failure="not yet looked at")
        features = {
            "kind": float(log_expit(belief.kind)),
            "traits": float(log_expit(odds.get(traits_name, _MAX_ODDS))),
            "lag": lag or 0,
            "confidence": self._feature(one, "confidence"),
            "size": math.log(one.box.area / self.scene.view.area) / 2,
        }
        in_doubt = bar - _DOUBT < min(odds.values()) < bar + _DOUBT
        candidate = Candidate(
            one,
            verdicts,
            math.prod(verdict.chance for verdict in verdicts),
            features,
            frozenset([one.id] * in_doubt),
        )
        return candidate, belief._replace(matches=candidate.passes)


def lags(
    wanted: Describe, kinds: Mapping[TrackedObject, float], inspector: Inspector
) -> dict[TrackedObject, float]:
    """How far each falls behind the one of its kind that fits the whole description best."""
    if not gate.has_traits(wanted):
        return {}
    fits = {one: inspector.feature("traits_similarity", wanted, one) for one in kinds}
    best = max((fits[one] for one in kinds if kinds[one] > 0), default=-math.inf)
    return {one: min(max(fit - best, -_MAX_LAG), 0) for one, fit in fits.items()}


def condition_names(wanted: Describe) -> tuple[str, str]:
    """Of its kind, and of its traits."""
    kind = " ".join(filter(None, [wanted.noun or "object", wanted.purpose]))
    return kind, ", ".join([*wanted.looks, *wanted.details]) or f"a {wanted.noun}"


def _clipped(odds: float) -> float:
    return min(max(odds, -_MAX_ODDS), _MAX_ODDS)
