"""Fits how the ranker mixes its features, on the candidates that the gate has scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.fit.models import FOLDS, choice
from benchmarks.fit.photos import Question
from orvos_core.query.evaluation import evaluate
from orvos_core.query.weights import Weights

PRIOR = {
    **{"kind": 1, "traits": 1, "lag": 0.3, "confidence": 1, "size": 1},
    **{"geometry": 0.5, "order": 1, "condition": 1, "closeness": 1},
}
PENALTY = 8


def fit(questions: Sequence[Question], weights: Weights) -> Weights:
    weights = replace(weights, linear={**weights.linear, "ranker": PRIOR})
    asked, groups = [q for q in questions if q.kind in ("refer", "box")], []
    for question in asked:
        found = evaluate(question.program, question.scene, question.inspector, weights=weights)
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
    return replace(weights, linear={**weights.linear, "ranker": dict(zip(PRIOR, mix, strict=True))})
