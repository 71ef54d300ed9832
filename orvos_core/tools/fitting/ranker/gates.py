"""Examples for the presence gate's cascades, and their fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from orvos_core.query import gate
from orvos_core.query.describing import lags
from orvos_core.query.gate import GateStage
from orvos_core.query.program import Describe, Not, Or, Rank, walk
from orvos_core.query.weights import Weights
from orvos_core.tools.fitting.ranker.models import FOLDS, logistic
from orvos_core.tools.fitting.ranker.photos import Question
from orvos_core.tracking.objects import TrackedObject

MAX_OBJECTS = 5
NEAR_MISS_COUNT = 0.5
"""Sentences that fit nothing are rarer in use than in the table."""
AGAINST = {"missed", "found_within", "colour_lacking"}
EITHER_WAY = {"blur", "mentions", "own_colour", "worn_colour"}
"""Every other feature may only count for a match."""
Models = dict[str, dict[str, float]]


@dataclass(eq=False)
class Example:
    gate: str
    question: Question
    one: TrackedObject
    fits: bool
    count: float = 1
    given: dict[str, float] = field(default_factory=dict)

    def __getitem__(self, name: str) -> float:
        if name in self.given:
            return self.given[name]
        return self.question.inspector.feature(name, self.question.subject, self.one)

    def odds(self, stage: GateStage, models: Models) -> float:
        weights = Weights(models, {}, np.empty(0, np.float32))
        return gate.log_odds(self.gate, stage, self.__getitem__, weights)


def of_kinds(question: Question) -> Iterator[Example]:
    """The boxes that would be tried first.

    DETR was trained on these photos. So each box also counts as if DETR had no such class, and a
    little as if it had missed the object.
    """
    if not (kind := gate.kind_gate(question.subject)):
        return
    for one in _likeliest(question)[:MAX_OBJECTS]:
        if (fits := question.is_of_the_kind(one.box)) is not None:
            yield (plain := Example(kind, question, one, fits, 0.6))
            yield Example(kind, question, one, fits, 0.3, {"detected": 0, "missed": 0})
            missed = {"detected": 0, "missed": plain["missed"] + plain["detected"], "akin": 0}
            yield Example(kind, question, one, fits, 0.1, missed)


def of_traits(question: Question) -> Iterator[Example]:
    """A sentence's own object fits it. The others of its kind do not, if it says no more."""
    wanted, nodes = question.subject, list(walk(question.program.target))
    if (
        question.is_degraded
        or not gate.has_traits(wanted)
        or any(isinstance(node, Not) for node in nodes)
    ):
        return
    is_plain = all(isinstance(node, Describe | Or) for node in nodes)
    is_near_miss = question.kind == "near" and all(
        isinstance(n, Describe | Or | Rank) for n in nodes
    )
    if not (question.targets or is_near_miss):
        return
    peers: list[TrackedObject] = []
    for one in sorted(question.scene.objects, key=lambda o: -_confidence(question, o)):
        is_peer = question.is_of_the_kind(one.box) or any(
            one.box.iou(b) > 0.5 for b in question.unsure
        )
        if is_peer and all(one.box.iou(other.box) < 0.5 for other in peers):
            peers.append(one)
    peers = sorted(peers, key=lambda o: (not question.is_target(o.box), -o.box.area))[:MAX_OBJECTS]
    behind = lags(wanted, dict.fromkeys(peers, 1), question.inspector)
    others = [one for one in peers if not question.is_target(one.box)]
    for one in peers:
        given = {"traits_lag": behind[one]}
        if one not in others:
            yield Example("traits", question, one, True, 1, given)
        elif is_near_miss or is_plain:
            count = NEAR_MISS_COUNT if is_near_miss and behind[one] == 0 else 0.5 / len(others)
            yield Example("traits", question, one, False, count, given)


def fit_all(questions: Sequence[Question]) -> Models:
    examples = [e for q in questions for e in (*of_kinds(q), *of_traits(q))]
    models: Models = {}
    for name, stages in gate.FEATURES.items():
        own = reached = [example for example in examples if example.gate == name]
        at_stage: dict[GateStage, list[Example]] = {}
        for stage in stages:
            at_stage[stage] = reached = reaching(stage, reached, models) if at_stage else reached
            models |= fit(name, stage, reached, models)
        report(name, own, at_stage)
    return models


def report(
    name: str, examples: Sequence[Example], at_stage: dict[GateStage, list[Example]]
) -> None:
    """Each example is scored by the last stage that it reaches, fitted without its fold."""
    odds: dict[Example, float] = {}
    for fold in range(FOLDS):
        models: Models = {}
        for stage, reached in at_stage.items():
            left_out = {e for e in reached if e.question.image_id % FOLDS == fold}
            models |= fit(name, stage, [e for e in reached if e not in left_out], models)
            odds |= {example: example.odds(stage, models) for example in left_out}
    scores = expit([odds[e] for e in examples])
    fits, counts = np.array([e.fits for e in examples]), np.array([e.count for e in examples])

    def share(part: np.ndarray, whole: np.ndarray) -> str:
        return f"{counts[part & whole].sum() / counts[whole].sum():.2f}"

    bands = [(scores > low) & (scores <= low + 0.2) for low in np.arange(0, 1, 0.2)]
    print(
        f"Gate for {name}, {len({(e.question, e.one) for e in examples})} boxes: precision",
        f"{share(fits, scores > 0.5)}, recall {share(scores > 0.5, fits)}; share that fit in each",
        f"fifth of the score: {', '.join(share(fits, band) for band in bands)}",
    )


def fit(name: str, stage: GateStage, examples: Sequence[Example], before: Models) -> Models:
    names = gate.FEATURES[name][stage]
    rows = [
        [e.odds(GateStage(stage - 1), before) if n == gate.BEFORE else e[n] for n in names]
        for e in examples
    ]
    limits = [
        (None if n in AGAINST | EITHER_WAY else 0, 0 if n in AGAINST else None) for n in names
    ]
    fitted = logistic(rows, [e.fits for e in examples], [e.count for e in examples], limits)
    return {gate.model_name(name, stage): dict(zip([*names, "bias"], fitted, strict=True))}


def reaching(stage: GateStage, examples: Sequence[Example], before: Models) -> list[Example]:
    """Those that the stage before passes on. The VLM sees a sentence's likeliest doubtful box."""
    low, high = {GateStage.CROP: (-4, 3), GateStage.VLM: (-2, 2)}[stage]
    odds = {example: example.odds(GateStage(stage - 1), before) for example in examples}
    doubtful = [example for example in examples if low < odds[example] < high]
    if stage is GateStage.CROP:
        return doubtful
    plain = sorted((e for e in doubtful if "detected" not in e.given), key=odds.__getitem__)
    likeliest = {example.question: example.one for example in plain}
    return [e for e in doubtful if likeliest.get(e.question) is e.one or e.gate == "traits"]


def _likeliest(question: Question) -> list[TrackedObject]:
    def promise(one: TrackedObject) -> float:
        feature, wanted = question.inspector.feature, question.subject
        detected = feature("detected", wanted, one) + feature("akin", wanted, one)
        return feature("found", wanted, one) + 2 * detected + 2 * question.is_target(one.box)

    return sorted(question.scene.objects, key=promise, reverse=True)


def _confidence(question: Question, one: TrackedObject) -> float:
    return question.inspector.feature("confidence", question.subject, one)
