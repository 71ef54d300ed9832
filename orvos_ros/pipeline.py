"""The thread that takes one camera's images through its streams, so the executor never waits."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from orvos_core import BadFrameError, Camera, Result, Stream
from orvos_core.api.camera import CameraFrame
from orvos_core.config.queries import Query
from orvos_core.geometry import Image
from orvos_core.runtime.workers import Turns
from orvos_core.video.levels import Levels
from orvos_ros.conversions import ImageMessage, stamp_seconds, to_rgb
from orvos_ros.depth_input import DepthInput, Pairing

_LOG_PERIOD_S = 5.0
_LATE_S = 0.033


@dataclass
class Traffic:
    """Image messages since activation."""

    received: int = 0
    published: int = 0
    late: int = 0
    """Published more than 33 ms after they came."""
    dropped: int = 0
    bad: int = 0


@dataclass(eq=False)
class Lane:
    """One stream on a camera. A query or an order applies from its next output."""

    stream: Stream
    query: Query
    deliver: Callable[[Result, Image], None]
    orders: list[Callable[[Stream], None]] = field(default_factory=list)
    after: int = 0
    """It skips this many of the camera's first messages."""
    is_over: bool = False


class _Item(NamedTuple):
    number: int
    came_at: float
    message: ImageMessage
    pairing: Pairing


class Pipeline:
    """Only its own thread touches the streams. Hold `guard` to change a lane."""

    def __init__(
        self,
        camera: Camera,
        depth: DepthInput,
        queue_size: int,
        encoding: Callable[[], str],
        turns: Turns,
        logger: Any,
    ) -> None:
        self.traffic = Traffic()
        self.guard = threading.Condition()
        self._camera, self._depth, self._encoding = camera, depth, encoding
        self._levels = Levels()
        self._turns = turns
        self._logger = logger
        self._lanes: list[Lane] = []
        self._queue: deque[_Item] = deque(maxlen=queue_size)
        self._served_at = time.monotonic()
        self._is_serving = self._closed = False
        self._thread = threading.Thread(target=self._run, name="orvos-pipeline", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def idle_s(self) -> float:
        """Since it finished with the last good frame."""
        return 0 if self._is_serving else time.monotonic() - self._served_at

    def add(self, lane: Lane) -> None:
        with self.guard:
            lane.after = self.traffic.received
            self._lanes.append(lane)

    def remove(self, lane: Lane) -> None:
        """Nothing more is delivered to it, and its stream is closed."""
        with self.guard:
            lane.is_over = True
            lane.stream.interrupt()
            self.guard.notify()

    def put(self, message: ImageMessage) -> None:
        with self.guard:
            self.traffic.received += 1
            if len(self._queue) == self._queue.maxlen:
                self.traffic.dropped += 1
                self._logger.warning(
                    f"images come too fast to process: {self.traffic.dropped} dropped so far",
                    throttle_duration_sec=_LOG_PERIOD_S,
                )
            pairing = self._depth.pair(message.header)
            self._queue.append(_Item(self.traffic.received, time.monotonic(), message, pairing))
            self.guard.notify()

    def stop(self) -> None:
        """Nothing more is delivered, and the frame under way is cut short."""
        with self.guard:
            self._closed = True
            self.guard.notify()
            for lane in self._lanes:
                self.remove(lane)

    def close(self) -> None:
        self.stop()
        self._thread.join()

    def _run(self) -> None:
        while (item := self._take()) is not None:
            try:
                self._serve(item)
            except BadFrameError as error:
                self.traffic.bad += 1
                self._logger.warning(
                    f"skipped a bad image ({self.traffic.bad} so far): {error}",
                    throttle_duration_sec=_LOG_PERIOD_S,
                )

    def _take(self) -> _Item | None:
        with self.guard:
            while True:
                for lane in [lane for lane in self._lanes if lane.is_over]:
                    self._lanes.remove(lane)
                    lane.stream.close()
                if self._closed or self._queue:
                    return None if self._closed else self._queue.popleft()
                self.guard.wait()

    def _serve(self, item: _Item) -> None:
        rgb, header = to_rgb(item.message, self._encoding(), self._levels), item.message.header
        depth = self._depth.source(item.pairing, rgb.shape)
        frame = self._camera.observe(rgb, stamp_seconds(header), depth, header)
        self._is_serving = True
        for lane in self._lanes.copy():
            if item.number > lane.after:
                self._process(lane, frame)
        self._served_at, self._is_serving = time.monotonic(), False
        self.traffic.published += 1
        self.traffic.late += self._served_at - item.came_at > _LATE_S

    def _process(self, lane: Lane, frame: CameraFrame) -> None:
        """A result that a new query or an order overtook is computed again, not delivered."""
        while not lane.is_over:
            with self.guard:
                lane.stream.set_query(lane.query)
                while lane.orders:
                    lane.orders.pop(0)(lane.stream)
            result = self._turns.run(lambda: lane.stream.process(frame))
            with self.guard:
                if result.query == lane.query.text and not lane.orders and not lane.is_over:
                    lane.deliver(result, frame.rgb)
                    return
