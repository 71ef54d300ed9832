"""Pairs what is known with what is seen."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment


def associate(fits: NDArray[np.floating]) -> dict[int, int]:
    """Each row's column, for the best fit in all. A fit of 0 is never a pair."""
    # Squared, so that two poor links do not outweigh one good one.
    rows, columns = linear_sum_assignment(fits**2, maximize=True)
    return {int(i): int(j) for i, j in zip(rows, columns, strict=True) if fits[i, j] > 0}
