"""Scores a scene's objects against a `Describe`, looking closely only where it may matter."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, log_expit

from orvos_core.config.select import SelectConfig
from orvos_core.perception.vocabulary import MAY_HOLD, OF_A_PERSON, indefinite
from orvos_core.query import gate
from orvos_core.query.gate import GateStage
from orvos_core.query.inspector import Inspector
from orvos_core.query.nesting import SURE_DETECTION, distinct
from orvos_core.query.program import Describe
from orvos_core.query.selection import Belief, Candidate, Verdict
from orvos_core.query.weights import Weights
from orvos_core.tracking.events.log import EventKind
from orvos_core.tracking.objects import Scene, TrackedObject
from orvos_core.tracking.overlaps import overlapping
from orvos_core.tracking.smoothing import moving_average, total_weight

_HOPELESS = -6.0
_PLAUSIBLE = -2.0
_SURE = 3.0
_DOUBT = 2.0
"""Odds this near the bar are worth the VLM's time."""
_SURE_MATCH, _A_THING = 1.0, 0.3
_MAX_ODDS = 5.0
"""So that no one observation outweighs several."""
_CONTRADICTION = 4.0
_MAX_LAG = 6.0
_SHARED_LAG = 0.3
_HALF_LIFE_S = 0.5
_WHOLE_SHARE = 0.8
_SHARPNESS = 2.0
_POSSIBLE = 0.15
_LOOK_ALIKE = 0.92
_HANDLING = EventKind.PICKED_UP, EventKind.PUT_DOWN
_HANDLED_ODDS = 1.5
_PARTS_OF_A_WHOLE = 12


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
    is_unique: bool
    """Whether the description alone should pick out its object, so that the best fit rules out
    the others."""
    is_handled: bool = False
    """Whether the sentence tells of its being moved or handled, which few objects have been."""

    def candidates(self, looked_at: Sequence[TrackedObject]) -> list[tuple[Candidate, Belief]]:
        """Every plausible object once. Only those in `looked_at` get a look at their crop."""
        kinds = {
            one: self._kind_odds(one, one in looked_at) + self._prior(one)
            for one in self.scene.objects
        }
        kinds = {
            one: odds
            for one, odds in kinds.items()
            if one in looked_at or odds > _PLAUSIBLE or self._is_held(one)
        }
        kinds |= self._look_alikes(kinds, looked_at)
        kept = self._distinct(
            {o: max(x, self.past[o.id].kind) if self._is_held(o) else x for o, x in kinds.items()}
        )
        judged = [o for o in kept if o in looked_at and kinds[o] > _PLAUSIBLE - _DOUBT]
        behind = lags(self.wanted, {one: kinds[one] for one in judged}, self.inspector)
        return [self._candidate(o, kinds[o], behind.get(o), o in looked_at) for o in kept]

    def traits_verdict(self, one: TrackedObject) -> Verdict:
        """For something whose kind is already known, such as a part."""
        name = condition_names(self.wanted)[1]
        return _verdict(name, self._traits_odds(one, 0), self.config.threshold)

    def shortlist(self, everything: bool) -> list[TrackedObject]:
        """Those whose crops are known, and the likeliest of the rest.

        Unless `everything` is wanted, a crowd takes several answers to go through.
        """
        odds = {o: self._glance(o) + self._prior(o) for o in self.scene.objects}
        order = sorted((o for o in odds if odds[o] > _HOPELESS), key=lambda o: -odds[o])
        most = self.config.max_candidates
        likely = [one for one in order if odds[one] > _PLAUSIBLE or self._is_held(one)]
        is_settled = not gate.has_traits(self.wanted) and max(odds.values(), default=0) >= _SURE
        if not (is_settled or any(map(self._is_held, likely))):
            likely += self._long_shots(order[len(likely) : most], odds, likely)
        likely += [one for one in odds if self._prior(one) and one not in likely]
        if not gate.has_traits(self.wanted):
            likely = [one for one in likely if odds[one] < _SURE and gate.kind_gate(self.wanted)]
        known = [one for one in likely if self.inspector.has_feature("crop", self.wanted, one)]
        new = sorted(
            (one for one in likely if one not in known),
            key=lambda one: (not self._is_held(one), -self._promise(one, odds[one])),
        )
        if everything:
            return known + new
        is_answered = any(map(self._is_sure_match, odds))
        return known + (self._challengers(new, odds) if is_answered else new)[: 2 * most]

    def _challengers(
        self, new: list[TrackedObject], odds: Mapping[TrackedObject, float]
    ) -> list[TrackedObject]:
        """Beside a sure match, the clutter that a moving view keeps turning up can take turns."""
        kept = [one for one in new if self._is_held(one) or self._prior(one)]
        others = sorted((o for o in new if o not in kept), key=lambda one: one.id in self.past)
        strong = [one for one in others if odds[one] > 0]
        weak = [one for one in others if one not in strong and one.score > _A_THING]
        return kept + strong[: self.config.max_candidates] + weak[:1]

    def _is_sure_match(self, one: TrackedObject) -> bool:
        if one.misses or not self._is_held(one):
            return False
        belief = self.past[one.id]
        return min(belief.kind, _MAX_ODDS if belief.traits is None else belief.traits) > _SURE_MATCH

    def _long_shots(
        self,
        next_best: list[TrackedObject],
        odds: Mapping[TrackedObject, float],
        likely: Collection[TrackedObject],
    ) -> list[TrackedObject]:
        """All at first. Later answers take one more, and two that may be coming in."""
        shots = list(next_best)
        if max(odds.values(), default=0) < 0:  # The detectors may be at a loss.
            rest = [one for one in odds if one not in likely and one not in shots]
            rest.sort(key=lambda one: -self._feature(one, "objectness"))
            shots += rest[: self.config.max_candidates // 2 + 1]
        if not self.past:
            return shots
        known = [one for one in shots if self.inspector.has_feature("crop", self.wanted, one)]
        new = [one for one in shots if one not in known]
        coming = [one for one in new if one.box.is_cut_by(self.scene.view)]
        new.sort(key=lambda one: one.id in self.past)
        return list(dict.fromkeys([*known, *coming[:2], *new[:1]]))

    def _feature(self, one: TrackedObject, name: str) -> float:
        return self.inspector.feature(name, self.wanted, one)

    def _is_held(self, one: TrackedObject) -> bool:
        return one.id in self.past and self.past[one.id].matches

    def _keeps_its_belief(self, one: TrackedObject) -> bool:
        """Part of a match, or the place where it should be, says less than is already known."""
        return self._is_held(one) and bool(one.misses or one.share_in_view < _WHOLE_SHARE)

    def _glance(self, one: TrackedObject) -> float:
        if kind := gate.kind_gate(self.wanted):
            return gate.log_odds(
                kind, GateStage.DETECTORS, partial(self._feature, one), self.weights
            )
        # Traits tell an object from the background too.
        odds = self._feature(one, "objectness") + gate.has_traits(self.wanted)
        # What moves others or has been handled is a thing, whatever the detectors make of it.
        return max(odds, _DOUBT) if one.is_agent or _was_handled(one) else odds

    def _prior(self, one: TrackedObject) -> float:
        is_told_of = self.is_handled and _was_handled(one) and not self._keeps_its_belief(one)
        return _HANDLED_ODDS * is_told_of

    def _promise(self, one: TrackedObject, odds: float) -> float:
        hints = ("traits_found", "colour_in_box") if gate.has_traits(self.wanted) else ()
        traits = sum(self._feature(one, hint) for hint in hints)
        return float(log_expit(odds)) + traits + math.log(one.box.area) / 2

    def _stage(self, one: TrackedObject, vlm_feature: str, odds: float) -> GateStage:
        is_known = self.inspector.has_feature(vlm_feature, self.wanted, one)
        is_due = one.id in self.verified and odds < _SURE
        return GateStage.VLM if is_known or is_due else GateStage.CROP

    def _kind_odds(self, one: TrackedObject, is_looked_at: bool) -> float:
        if self._keeps_its_belief(one):
            return self.past[one.id].kind
        odds, kind = self._glance(one), gate.kind_gate(self.wanted)
        if not (kind and is_looked_at and odds < _SURE):
            return odds
        feature = partial(self._feature, one)
        odds = gate.log_odds(kind, GateStage.CROP, feature, self.weights)
        return gate.log_odds(kind, self._stage(one, "verified", odds), feature, self.weights)

    def _traits_odds(self, one: TrackedObject, lag: float) -> float:
        def feature(name: str) -> float:
            if name == "traits_lag":
                return lag if self.is_unique else _SHARED_LAG * lag
            return self._feature(one, name)

        odds = gate.log_odds("traits", GateStage.CROP, feature, self.weights)
        stage = self._stage(one, "traits_verified", odds)
        odds = gate.log_odds("traits", stage, feature, self.weights)
        if gate.states_of(self.wanted) and (against := self._feature(one, "contradicted")):
            return min(odds, _DOUBT) - _CONTRADICTION * against
        return odds

    def _look_alikes(
        self, kinds: Mapping[TrackedObject, float], looked_at: Collection[TrackedObject]
    ) -> dict[TrackedObject, float]:
        """What looks the same as the surest of its kind is of that kind too."""
        surest = max((one for one in kinds if not one.misses), key=kinds.__getitem__, default=None)
        if not (surest and kinds[surest] > 0 and gate.kind_gate(self.wanted)):
            return {}
        return {
            one: min(kinds[surest], _DOUBT)
            for one in looked_at
            if _PLAUSIBLE - 1 < kinds[one] < min(kinds[surest], 0)
            and not one.nests(surest)
            and self.inspector.embedding(one) @ self.inspector.embedding(surest) >= _LOOK_ALIKE
        }

    def _distinct(self, kinds: Mapping[TrackedObject, float]) -> list[TrackedObject]:
        if self.is_handled and not gate.kind_gate(self.wanted) and self.scene.motion:
            return [one for one in kinds if one.can_be_handled or one.is_agent]
        if gate.kind_gate(self.wanted):
            sure = {one for one in kinds if self._feature(one, "detected") >= SURE_DETECTION}
        else:  # Where any object will do, a bowl and the can in it are two.
            sure = {one for one in kinds if kinds[one] > -1 and one.label not in OF_A_PERSON}
            wholes = overlapping(sure, (one for one in sure if one.label not in MAY_HOLD))
            sure -= {one for one in sure if any(_is_part(one, whole) for whole in wholes[one])}
        held = {one for one in kinds if self._is_held(one) or self._prior(one)}
        return distinct(kinds, lambda one: self._feature(one, "confidence"), sure, held)

    def _believe(
        self, one: TrackedObject, kind: float, lag: float | None, is_looked_at: bool
    ) -> Belief:
        past, now_s = self.past.get(one.id), self.scene.time_s
        if past and self._keeps_its_belief(one):
            return past
        traits = None if lag is None else self._traits_odds(one, lag)
        if traits is not None:  # "From the table" cannot be seen once it has been taken away.
            traits = _clipped(traits + self._prior(one) * (not self.wanted.looks))
        is_whole = not one.box.is_cut_by(self.scene.view)
        is_telling = is_looked_at and is_whole and one.history.touched_by is None
        # Doubts about a glimpse must not hold back the full view, so they have no weight.
        if not (past and (past.matches or past.is_telling)):
            return Belief(_clipped(kind), traits, now_s, 1, False, is_telling)
        total = total_weight(past.total_weight, now_s - past.time_s, _HALF_LIFE_S)
        if past.matches and traits is not None and past.traits is not None:
            traits = moving_average(past.traits, traits, total)
        kind = moving_average(past.kind, _clipped(kind), total)
        return Belief(kind, traits, now_s, total, past.matches, is_telling)

    def _candidate(
        self, one: TrackedObject, kind: float, lag: float | None, is_looked_at: bool
    ) -> tuple[Candidate, Belief]:
        belief = self._believe(one, kind, lag, is_looked_at)
        bar = self.config.threshold - self.config.hysteresis * belief.matches
        kind_name, traits_name = condition_names(self.wanted)
        odds = {kind_name: belief.kind}
        if gate.has_traits(self.wanted):
            odds[traits_name] = min(bar, 0) if belief.traits is None else belief.traits
        if belief.traits is not None:
            odds[kind_name] = gate.kind_given_traits(belief.kind, belief.traits, self.weights)
        verdicts = [_verdict(name, x, bar) for name, x in odds.items()]
        verdicts[0] = verdicts[0]._replace(is_possible=False)
        if gate.has_traits(self.wanted) and belief.traits is None:
            verdicts[1] = Verdict(traits_name, 0.5, False, 0.5, "not yet looked at")
        features = {
            "kind": float(log_expit(odds[kind_name])),
            "traits": float(log_expit(odds.get(traits_name, _MAX_ODDS))),
            "lag": lag or 0,
            "kind_odds": belief.kind,
            "traits_odds": belief.traits or 0,
            "confidence": self._feature(one, "confidence"),
            "size": math.log(one.box.area / self.scene.view.area) / 2,
        }
        in_doubt = is_looked_at and abs(min(odds.values()) - bar) < _DOUBT
        candidate = Candidate(
            one,
            tuple(verdicts),
            math.prod(verdict.chance for verdict in verdicts),
            features,
            frozenset([one.id] * in_doubt),
            noun=self.wanted.noun or "",
        )
        return candidate, belief._replace(matches=candidate.passes)


def lags(
    wanted: Describe, kinds: Mapping[TrackedObject, float], inspector: Inspector
) -> dict[TrackedObject, float]:
    """How far each falls behind the one of its kind that fits the whole description best.

    A sentence more likely means what is plain to see, so a smaller object's fit counts for less.
    """
    if not (kinds and gate.has_traits(wanted)):
        return {}
    fits = np.array([inspector.feature("traits_similarity", wanted, one) for one in kinds])
    areas, is_peer = np.array([o.box.area for o in kinds]), [odds > 0 for odds in kinds.values()]
    behind = fits[:, None] - fits[is_peer] + np.log(areas[:, None] / areas[is_peer]).clip(0)
    return dict(zip(kinds, behind.min(axis=1, initial=0).clip(-_MAX_LAG).tolist(), strict=True))


def condition_names(wanted: Describe) -> tuple[str, str]:
    """Of its kind, and of its traits."""
    kind = " ".join(filter(None, [wanted.noun or "object", wanted.purpose]))
    traits = ", ".join([*wanted.looks, *(d.removeprefix("that is ") for d in wanted.details)])
    return kind, traits or indefinite(kind)


def _was_handled(one: TrackedObject) -> bool:
    history = one.history
    return bool(history.touched_by) or history.last(*_HANDLING) is not None


def _is_part(one: TrackedObject, whole: TrackedObject) -> bool:
    return one.nests(whole) and one.box.area < whole.box.area < _PARTS_OF_A_WHOLE * one.box.area


def _verdict(condition: str, odds: float, bar: float) -> Verdict:
    chance, weight = float(expit(odds)), float(expit(_SHARPNESS * (odds - bar)))
    return Verdict(condition, chance, odds > bar, weight, is_possible=chance > _POSSIBLE)


def _clipped(odds: float) -> float:
    return min(max(odds, -_MAX_ODDS), _MAX_ODDS)
