"""Stopping on a signal as cleanly as on Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

_STOPS = (signal.SIGTERM, signal.SIGHUP)


@contextmanager
def stops_as_interrupts() -> Iterator[list[int]]:
    """The first SIGTERM or SIGHUP raises KeyboardInterrupt. Gives the list of those that came."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # A closing terminal sends two, and the clean-up must survive.
            raise KeyboardInterrupt

    with _handled(_STOPS, interrupt):
        yield received


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C, SIGTERM and SIGHUP wait for the block's end."""
    received: list[int] = []
    try:
        with _handled((signal.SIGINT, *_STOPS), lambda number, _: received.append(number)):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, object], None]) -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so. Only the main thread gets signals."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
