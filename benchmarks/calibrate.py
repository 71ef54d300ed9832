"""Fits the weights behind `select`'s score, and says how well they hold on images kept aside.

    python -m benchmarks.calibrate COCO_FOLDER [CACHE_FOLDER]

It rewrites orvos_core/reasoners/select/calibration.json. Only train2017 is read.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.calibration_set import CONFIG, Example, examples
from orvos_core.config.profiles import TrackerConfig
from orvos_core.model.runtime import Runtime
from orvos_core.model.sam2 import Sam2Base
from orvos_core.reasoners.select.calibration import CASCADES, WEIGHTS_FILE, log_odds, probability
from orvos_core.reasoners.select.perception.eyes import Eyes
from orvos_core.tracking.sam2 import Sam2

FOLDS = 5
RIDGE = 3.0
TRUE_TRAITS_WEIGHT = 3
"""Half of these descriptions are near misses; we take a user's to be one in four."""
SCORE_BINS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)


class Row(NamedTuple):
    example: Example
    with_detector: bool
    """DETR was trained on these images, and knows few names. Examples also count without it."""

    def __getitem__(self, clue):
        return 0 if clue == "detected" and not self.with_detector else self.example.clues[clue]


def fit(kind: str, rows: Sequence[Row]) -> list[dict[str, float]]:
    """Logistic regression for each stage, on the rows that reach it."""
    weights: list[dict[str, float]] = []
    for stage in CASCADES[kind]:
        clues = np.array([[row[clue] for clue in stage.clues] for row in rows])
        truth = np.array([row.example.matches for row in rows])
        counts = np.where(truth, TRUE_TRAITS_WEIGHT if kind == "traits" else 1, 1)
        mean, spread = clues.mean(axis=0), clues.std(axis=0)
        inputs = np.c_[(clues - mean) / spread, np.ones(len(rows))]
        ridge, theta = np.diag([RIDGE] * len(mean) + [0]), np.zeros(len(mean) + 1)
        for _ in range(25):
            chances = 1 / (1 + np.exp(-inputs @ theta))
            curvature = (inputs.T * counts * chances * (1 - chances)) @ inputs + ridge
            theta -= np.linalg.solve(
                curvature, inputs.T @ (counts * (chances - truth)) + ridge @ theta
            )
        slopes = theta[:-1] / spread
        values = np.r_[slopes, theta[-1] - slopes @ mean].round(3).tolist()
        weights.append(dict(zip([*stage.clues, "bias"], values, strict=True)))
        rows = [r for r in rows if stage.doubt[0] < log_odds(kind, r, weights) < stage.doubt[1]]
    return weights


def held_out(kind: str, rows: Sequence[Row]) -> dict[str, object]:
    """Each image is scored by weights fitted without it."""
    scored = []
    for fold in range(FOLDS):
        weights = fit(kind, [row for row in rows if row.example.image_id % FOLDS != fold])
        scored += [
            (probability(log_odds(kind, row, weights)), row.example.matches)
            for row in rows
            if row.example.image_id % FOLDS == fold
        ]
    scores, truth = np.array(scored).T
    bins = np.digitize(scores, SCORE_BINS[1:-1])
    accepted = scores > probability(CONFIG.threshold)
    return {
        "examples": len({id(row.example) for row in rows}),
        "precision": round(truth[accepted].mean(), 3),
        "recall": round(accepted[truth > 0].mean(), 3),
        "right_by_score": {
            f"{SCORE_BINS[i]}-{SCORE_BINS[i + 1]}": round(truth[bins == i].mean(), 2)
            for i in np.unique(bins)
        },
    }


def main(coco: str, cache: str = "") -> None:
    runtime, tracker = (
        Runtime.choose("cpu", "auto", Path(cache) if cache else None),
        TrackerConfig(),
    )
    sam = Sam2(Sam2Base(tracker.model, tracker.side_px, runtime), tracker)
    everything = list(examples(Path(coco), Eyes.load(CONFIG, runtime, sam.outline)))
    weights = {}
    for kind in CASCADES:
        variants = (True,) if kind == "traits" else (True, False)
        rows = [Row(e, variant) for e in everything if e.kind == kind for variant in variants]
        weights[kind] = fit(kind, rows)
        print(json.dumps({kind: held_out(kind, rows)}), flush=True)
    WEIGHTS_FILE.write_text(json.dumps(weights, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
