"""The paper's reservoir: append everything, read it dense-to-sparse, in bounded memory."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


def dense_to_sparse(n: int, size: int = 32) -> list[int]:
    """Which of `n` entries a read takes, counting from 1. Repeats are part of the formula."""
    if n <= size:
        return list(range(1, n + 1))
    last = size - 1
    # floor(phi(k / last) * (n - 1)) + 1 with phi(u) = 1 - (1 - u)^2, in integers.
    return [(last**2 - (last - k) ** 2) * (n - 1) // last**2 + 1 for k in range(size)]


def uniform(n: int, size: int = 32) -> list[int]:
    """The same with phi(u) = u: the read that the paper's ablation compares it with."""
    if n <= size:
        return list(range(1, n + 1))
    return [k * (n - 1) // (size - 1) + 1 for k in range(size)]


class Reservoir(Generic[T]):
    """Exact up to `capacity` entries; past it, a read takes the nearest entry that was kept.

    The newest half of the store is always whole. The older half is thinned evenly, and the
    first entry stays.
    """

    def __init__(
        self,
        read_size: int = 32,
        capacity: int = 1024,
        spacing: Callable[[int, int], list[int]] = dense_to_sparse,
    ) -> None:
        if not 2 <= read_size <= capacity or capacity < 4:
            raise ValueError("a reservoir needs 2 <= read_size <= capacity and capacity >= 4")
        self._read_size = read_size
        self._capacity = capacity
        self._spacing = spacing
        self._stride = 1
        self._numbers: list[int] = []
        self._entries: list[T] = []

    def __len__(self) -> int:
        """How many entries are stored."""
        return len(self._entries)

    @property
    def written(self) -> int:
        return self._numbers[-1] if self._numbers else 0

    def append(self, entry: T) -> None:
        self._numbers.append(self.written + 1)
        self._entries.append(entry)
        while len(self) > self._capacity:
            self._thin()

    def read(self) -> list[T]:
        """Up to `read_size` entries, oldest first."""
        return [self._nearest(number) for number in self._spacing(self.written, self._read_size)]

    def _nearest(self, number: int) -> T:
        i = bisect_left(self._numbers, number)
        if i and number - self._numbers[i - 1] < self._numbers[i] - number:
            i -= 1
        return self._entries[i]

    def _thin(self) -> None:
        older = range(len(self) - self._capacity // 2)
        drop = next((i for i in reversed(older) if (self._numbers[i] - 1) % self._stride), None)
        if drop is None:
            self._stride *= 2
        else:
            del self._numbers[drop], self._entries[drop]
