"""The one rule by which scores are smoothed over time."""

from typing import TypeVar

from orvos_core.types.geometry import Floats

ValueT = TypeVar("ValueT", float, Floats)


def total_weight(before: float, elapsed_s: float, half_life_s: float) -> float:
    """Of all observations so far, when the newest counts 1."""
    return 1 + before * float(0.5 ** (elapsed_s / half_life_s))


def moving_average(average: ValueT, newest: ValueT, total: float) -> ValueT:
    return average + (newest - average) / total
