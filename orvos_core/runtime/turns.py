"""Threads that share the cores take turns on them."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Turns:
    """Lets in so many threads at a time, in the order that they came."""

    def __init__(self, places: int) -> None:
        self.entered_at = 0.0
        self._places = places
        self._line: deque[int] = deque()
        self._moved = threading.Condition()

    def run(self, job: Callable[[], T]) -> T:
        self.enter()
        before = _held.set(self)
        try:
            return job()
        finally:
            _held.reset(before)
            self.leave()

    def enter(self) -> None:
        with self._moved:
            self._line.append(me := threading.get_ident())
            self._moved.wait_for(lambda: self._line.index(me) < self._places)
            self.entered_at = time.monotonic()

    def leave(self) -> None:
        with self._moved:
            self._line.remove(threading.get_ident())
            self._moved.notify_all()


_held: ContextVar[Turns | None] = ContextVar("held", default=None)


def give_way(after_s: float) -> None:
    """Go to the back of the line, if this thread's turn has lasted that long.

    The caller must hold no lock: the next in line could wait for it, and would keep its turn.
    """
    if (turns := _held.get()) and time.monotonic() - turns.entered_at >= after_s:
        turns.leave()
        turns.enter()


@contextmanager
def out_of_turn() -> Iterator[None]:
    """Around a wait that needs no core, as for a server. The others go on meanwhile."""
    if turns := _held.get():
        turns.leave()
    before = _held.set(None)
    try:
        yield
    finally:
        _held.reset(before)
        if turns:
            turns.enter()
