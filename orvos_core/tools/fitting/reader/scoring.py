"""How a reader does on labelled sentences, and the fit of its confidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

from orvos_core.query.reader.model import LEAST_CONFIDENCE, Reader, Reading, gist_of, outcome
from orvos_core.query.reader.spans import Tagged
from orvos_core.types.geometry import Floats


class Judged(NamedTuple):
    label: Tagged
    reading: Reading
    agrees: bool
    """Whether the likeliest reading has the label's gist, or both are refusals."""

    @property
    def verdict(self) -> str:
        if self.reading.program and self.reading.confidence >= LEAST_CONFIDENCE:
            return "right" if self.agrees else "misread"
        return "refused" if outcome(self.label)[0] else "right"


def judged(reader: Reader, labels: Sequence[Tagged]) -> list[Judged]:
    found = []
    for label in labels:
        reading = reader.read(label.sentence.text)
        respelt = label._replace(sentence=reading.tagged.sentence)
        found.append(Judged(label, reading, gist_of(reading.tagged) == gist_of(respelt)))
    return found


def calibration(results: Sequence[Judged]) -> Floats:
    """A logistic regression of whether a reading agrees, on its evidence."""
    read = [one for one in results if one.reading.program and one.reading.confidence]
    signed = np.array([np.multiply(one.reading.evidence, 1 if one.agrees else -1) for one in read])
    fit = minimize(lambda w: w @ w / 2 - log_expit(signed @ w).sum(), np.zeros(signed.shape[1]))
    return np.asarray(fit.x, np.float32)


def shares(results: Sequence[Judged]) -> dict[str, float]:
    verdicts = [one.verdict for one in results]
    found = {name: verdicts.count(name) for name in ("right", "misread", "refused")}
    found["likeliest_agrees"] = sum(one.agrees for one in results)
    return {"sentences": len(results)} | {k: round(n / len(results), 3) for k, n in found.items()}


def reliability(results: Sequence[Judged]) -> dict[str, tuple[int, float]]:
    """For each band of confidence, how many programs are in it and the share that agree."""
    bands = {}
    for low, high in ((0, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1.0)):
        some = [
            r.agrees for r in results if r.reading.program and low <= r.reading.confidence < high
        ]
        bands[f"{low} to {high}"] = len(some), round(sum(some) / max(len(some), 1), 2)
    return bands
