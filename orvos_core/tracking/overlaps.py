"""Finds the few pairs among many objects that are worth comparing."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

import numpy as np

from orvos_core.types.geometry import Box, box_array, pairwise_ious


class Boxed(Protocol):
    @property
    def box(self) -> Box: ...


BoxedT = TypeVar("BoxedT", bound=Boxed)


def overlapping(some: Iterable[BoxedT], others: Iterable[BoxedT]) -> dict[BoxedT, list[BoxedT]]:
    """For each, the others that share any of its box, in their order."""
    rows, columns = list(some), list(others)
    ious = pairwise_ious(*(box_array([one.box for one in each]) for each in (rows, columns)))
    found: dict[BoxedT, list[BoxedT]] = {one: [] for one in rows}
    for i, j in np.argwhere(ious).tolist():
        found[rows[i]].append(columns[j])
    return found
