"""The thread that takes image messages through a stream, so that the executor never waits."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from std_msgs.msg import Header

from orvos_core import BadFrameError, Result, Stream
from orvos_core.geometry import Image
from orvos_ros.conversions import ImageMessage, stamp_seconds, to_rgb

_LOG_PERIOD_S = 5.0


@dataclass
class Traffic:
    """Image messages since activation."""

    received: int = 0
    published: int = 0
    dropped: int = 0
    bad: int = 0


class Pipeline:
    """Only its own thread touches the stream. A query or a reset applies from the next output."""

    def __init__(
        self,
        stream: Stream,
        queue_size: int,
        encoding: str,
        publish: Callable[[Result, Header, Image], None],
        logger: Any,
    ) -> None:
        self.stream = stream
        self.traffic = Traffic()
        self.latest: Result | None = None
        self._encoding = encoding
        self._publish = publish
        self._logger = logger
        self._changed = threading.Condition()
        self._queue: deque[ImageMessage] = deque(maxlen=queue_size)
        self._query = stream.query
        self._wants_reset = True
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="orvos-pipeline")
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def put(self, message: ImageMessage) -> None:
        with self._changed:
            self.traffic.received += 1
            if len(self._queue) == self._queue.maxlen:
                self.traffic.dropped += 1
                self._logger.warning(
                    f"images come too fast to process: {self.traffic.dropped} dropped so far",
                    throttle_duration_sec=_LOG_PERIOD_S,
                )
            self._queue.append(message)
            self._changed.notify()

    def set_query(self, query: str) -> None:
        with self._changed:
            self._query = query

    def reset(self) -> None:
        with self._changed:
            self._wants_reset = True

    def close(self) -> None:
        """Cuts short the frame under way, and waits for it."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self.stream.interrupt()
        self._thread.join()
        self.stream.close()

    def _run(self) -> None:
        while (message := self._take()) is not None:
            try:
                self._process(to_rgb(message, self._encoding), message.header)
            except BadFrameError as error:
                self.traffic.bad += 1
                self._logger.warning(
                    f"skipped a bad image ({self.traffic.bad} so far): {error}",
                    throttle_duration_sec=_LOG_PERIOD_S,
                )

    def _take(self) -> ImageMessage | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed)
            return None if self._closed else self._queue.popleft()

    def _process(self, rgb: Image, header: Header) -> None:
        """A result that a new query or a reset overtook is computed again, not published."""
        while not self._closed:
            with self._changed:
                self.stream.set_query(self._query)
                if self._wants_reset:
                    self.stream.reset()
                    self._wants_reset = False
            result = self.stream.step(rgb, stamp_seconds(header))
            with self._changed:
                if result.query == self._query and not self._wants_reset and not self._closed:
                    self._publish(result, header, rgb)
                    self.traffic.published += 1
                    self.latest = result
                    return
