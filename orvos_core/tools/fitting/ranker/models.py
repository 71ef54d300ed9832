"""The two kinds of model that are fitted."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, softmax

FOLDS = 5


def logistic(
    rows: Sequence[Sequence[float]],
    labels: Sequence[bool],
    counts: Sequence[float],
    limits: Sequence[tuple[float | None, float | None]],
) -> list[float]:
    """A weight for each column, within its limits, and then a bias."""
    x = np.array([[*row, 1] for row in rows])
    y, count = np.array(labels), np.array(counts)
    penalty = np.append(np.maximum(x[:, :-1].var(axis=0), 0.05), 0) * 2

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        odds = x @ w
        value = -count @ log_expit(np.where(y, odds, -odds)) + penalty @ w**2 / 2
        return value, x.T @ (count * (expit(odds) - y)) + penalty * w

    bounds = [*limits, (None, None)]
    return [*map(float, minimize(loss, np.zeros(x.shape[1]), jac=True, bounds=bounds).x)]


def choice(
    groups: Sequence[tuple[np.ndarray, np.ndarray]], prior: np.ndarray, penalty: float
) -> np.ndarray:
    """Weights under which a softmax over each group's rows picks one that is marked right."""

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = penalty * ((w - prior) ** 2).sum() / 2, penalty * (w - prior)
        for x, is_right in groups:
            chances = softmax(x @ w)
            right = chances[is_right].sum() + 0.01  # Some labels are wrong.
            value -= np.log(right)
            slope -= (chances * (is_right - right + 0.01)) @ x / right
        return value, slope

    bounds = [(0, None)] * len(prior)
    return np.asarray(minimize(loss, prior, jac=True, bounds=bounds, method="L-BFGS-B").x)
