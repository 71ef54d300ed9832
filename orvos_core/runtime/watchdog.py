"""Tells a model that is slow from one that has hung."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_compiles: list[object] = []
_compiled_at = 0.0


@contextmanager
def compiling() -> Iterator[None]:
    """This time counts against no step of the process, as the others may be waiting for it."""
    global _compiled_at
    _compiles.append(own := object())
    try:
        yield
    finally:
        _compiled_at = time.monotonic()
        _compiles.remove(own)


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
        began_s = min(self._beats.copy().values(), default=now_s)
        return 0 if _compiles else max(now_s - max(began_s, _compiled_at), 0)
