"""Fits how the ranker mixes its features, on the candidates that the gate has scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit

from orvos_core.config.select import SelectConfig
from orvos_core.query import gate
from orvos_core.query.evaluation import evaluate
from orvos_core.query.program import Program
from orvos_core.query.weights import Weights
from orvos_core.tools.fitting.ranker.models import FOLDS, choice
from orvos_core.tools.fitting.ranker.photos import Question

PRIOR = {
    **{"kind": 1, "traits": 1, "lag": 0.3, "confidence": 1, "size": 1, "geometry": 0.5},
    **{"order": 1.5, "soft_order": 1, "condition": 1, "closeness": 1.5, "leaning": 1.5},
}
"""What a weight is with no evidence. Photos give none of `leaning`, which is about motion."""
NO_VLM = SelectConfig(max_verified=0)
PENALTY = 8


def fit_support(questions: Sequence[Question], weights: Weights) -> Weights:
    """How much plain traits add to the odds of the kind, for the box that the ranker puts first."""
    rows = []
    for question in (q for q in questions if not q.is_degraded and gate.has_traits(q.subject)):
        program = Program(target=question.subject)
        found = evaluate(program, question.scene, question.inspector, NO_VLM, None, weights)
        for one in found.candidates[:1]:
            if (fits := question.is_of_the_kind(one.object.box)) is not None:
                rows.append(
                    (one.features["kind_odds"], gate.support(one.features["traits_odds"]), fits)
                )
    kind, support, fits = np.array(rows).T
    best = minimize_scalar(lambda w: -log_expit((2 * fits - 1) * (kind + w * support)).sum())
    return replace(weights, linear={**weights.linear, "support": {"traits": float(best.x)}})


def fit(questions: Sequence[Question], weights: Weights) -> Weights:
    weights = replace(weights, linear={**weights.linear, "ranker": PRIOR, "support": {"traits": 0}})
    asked, groups = [q for q in questions if q.kind in ("refer", "box") and not q.is_degraded], []
    for question in asked:
        found = evaluate(
            question.program, question.scene, question.inspector, NO_VLM, None, weights
        )
        is_right = np.array([question.is_target(one.object.box) for one in found.candidates])
        rows = [[one.features.get(name, 0) for name in PRIOR] for one in found.candidates]
        if is_right.any():
            groups.append((question.image_id % FOLDS, np.array(rows), is_right))
    prior, right = np.array(list(PRIOR.values()), float), 0
    for fold in range(FOLDS):
        mix = choice([group[1:] for group in groups if group[0] != fold], prior, PENALTY)
        right += sum(marks[(rows @ mix).argmax()] for own, rows, marks in groups if own == fold)
    print(f"Ranker, {len(asked)} sentences: the right box is a candidate for", end=" ")
    print(f"{len(groups) / len(asked):.1%}, and first for {right / len(asked):.1%}")
    mix = choice([group[1:] for group in groups], prior, PENALTY)
    return replace(
        weights, linear={**weights.linear, "ranker": dict(zip(PRIOR, mix.tolist(), strict=True))}
    )
