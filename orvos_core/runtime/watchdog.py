"""Tells a model that is slow from one that has hung."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Watchdog:
    def __init__(self) -> None:
        self._beats: dict[int, float] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Around a thread's calls to the models."""
        self.beat()
        try:
            yield
        finally:
            del self._beats[threading.get_ident()]

    def beat(self) -> None:
        """Between two steps of such work."""
        self._beats[threading.get_ident()] = time.monotonic()

    @property
    def silence_s(self) -> float:
        """The longest that any step now under way has taken."""
        now_s = time.monotonic()
        return now_s - min(self._beats.copy().values(), default=now_s)
