"""The keys and values of a prefix that a language model has read."""

from collections.abc import Iterable

from torch import Tensor
from transformers import DynamicCache


def cache_of(layers: Iterable[tuple[Tensor, Tensor]]) -> DynamicCache:
    """A cache to read on from. What is added to it leaves `layers` as they were."""
    cache = DynamicCache()
    for number, (keys, values) in enumerate(layers):
        cache.update(keys, values, number)
    return cache
