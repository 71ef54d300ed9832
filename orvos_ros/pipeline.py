"""The thread that takes one camera's images through its streams, so the executor never waits."""

import atexit
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from orvos_core import BadFrameError, Camera, Stream
from orvos_core.api.camera import CameraFrame
from orvos_core.runtime.turns import Turns
from orvos_core.types.geometry import Mask
from orvos_core.video.levels import Levels
from orvos_core.video.spatial import Spatial
from orvos_ros.conversions import ImageMessage, stamp_seconds, to_rgb
from orvos_ros.depth_input import DepthInput, Pairing
from orvos_ros.lane import Lane
from orvos_ros.objects_output import ObjectsOutput
from orvos_ros.self_mask import SelfMaskInput
from orvos_ros.transforms import CameraFrames

_LOG_PERIOD_S = 5.0
_LATE_S, _MASK_WAITS_S = 0.033, 0.012
_JOIN_S = 1.0


@dataclass
class Traffic:
    """Image messages since activation."""

    received: int = 0
    published: int = 0
    late: int = 0
    """Their last mask left more than 33 ms after they came."""
    dropped: int = 0
    bad: int = 0


@dataclass(eq=False)
class Rig:
    """What a camera keeps from configure to cleanup, so that no id is used again."""

    camera: Camera
    streams: dict[str, Stream]
    """By the query's name."""
    turns: Turns
    max_age_s: float
    """Of a scene that is still listed."""
    frames: CameraFrames
    in_use: threading.Lock = field(default_factory=threading.Lock)
    """By a pipeline's thread, which a model may keep past a deactivation."""


class _Item(NamedTuple):
    number: int
    came_at: float
    message: ImageMessage
    pairing: Pairing


class Pipeline:
    """Only its own thread touches the camera and the streams."""

    def __init__(
        self,
        rig: Rig,
        depth: DepthInput,
        self_mask: SelfMaskInput,
        objects: ObjectsOutput,
        queue_size: int,
        is_live: bool,
        encoding: Callable[[], str],
        logger: Any,
    ) -> None:
        self.traffic = Traffic()
        self.flaw = ""
        """Of the last bad image."""
        self._rig, self._depth, self._self_mask, self._objects = rig, depth, self_mask, objects
        self._encoding, self._levels, self._logger = encoding, Levels(), logger
        self._is_live, self._rewinds = is_live, rig.camera.counts.rewinds
        self._changed = threading.Condition()
        """For the queue and the list of lanes. Nothing is computed or published under it."""
        self._lanes: list[Lane] = []
        self._queue: deque[_Item] = deque(maxlen=queue_size)
        self._served_at = self._offered_at = time.monotonic()
        self._stopped_at: float | None = None
        self._is_serving = self._must_reset = False
        self._mask: Mask | None = None
        self._body_unknown = ""
        """Why the robot's own body could be taken for the target."""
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
        with self._changed:
            lane.after = self.traffic.received
            self._lanes.append(lane)

    def remove(self, lane: Lane) -> None:
        """No further delivery to it begins, and its stream is closed."""
        with self._changed:
            if not lane.is_over:
                lane.is_over = True
                lane.stream.interrupt()
                self._changed.notify()

    def put(self, message: ImageMessage) -> None:
        pairing = self._depth.pair(message.header)
        with self._changed:
            self.traffic.received += 1
            is_full = len(self._queue) == self._queue.maxlen
            self._queue.append(_Item(self.traffic.received, time.monotonic(), message, pairing))
            self._changed.notify()
        if is_full:
            self.traffic.dropped += 1
            self._logger.warning(
                f"images come too fast to process: {self.traffic.dropped} dropped so far",
                throttle_duration_sec=_LOG_PERIOD_S,
            )

    def reset(self) -> None:
        """Forget the scene and every stream's history, even for the frame under way."""
        self._must_reset = True
        for lane in self._lanes.copy():
            lane.forget_instances()

    def stop(self) -> None:
        """No further delivery begins, and the frame under way is cut short."""
        with self._changed:
            if self._stopped_at is None:
                self._stopped_at = time.monotonic()
                self._rig.camera.interrupt()
                self._changed.notify()
                for lane in self._lanes:
                    self.remove(lane)

    def close(self) -> None:
        self.stop()
        assert self._stopped_at is not None
        self._thread.join(max(self._stopped_at + _JOIN_S - time.monotonic(), 0))
        if self.alive:
            self._logger.warning("a model is still at work; its result will be dropped")
            # Python aborts if it ends while a thread is inside a network.
            atexit.register(self._thread.join)

    def _run(self) -> None:
        with self._rig.in_use:
            while (item := self._take()) is not None:
                try:
                    self._serve(item)
                except BadFrameError as error:
                    self.flaw = str(error)
                    self.traffic.bad += 1
                    self._logger.warning(
                        f"skipped a bad image ({self.traffic.bad} so far): {error}",
                        throttle_duration_sec=_LOG_PERIOD_S,
                    )
                finally:
                    self._is_serving = False
            self._rig.camera.close()

    def _take(self) -> _Item | None:
        with self._changed:
            while True:
                for lane in [lane for lane in self._lanes if lane.is_over]:
                    self._lanes.remove(lane)
                    lane.stream.close()
                if self._stopped_at is not None:
                    return None
                if self._queue:
                    return self._queue.popleft()
                self._changed.wait()

    def _serve(self, item: _Item) -> None:
        rgb, header = to_rgb(item.message, self._encoding(), self._levels), item.message.header
        spatial, camera = self._spatial(item, rgb.shape), self._rig.camera
        observe = partial(camera.observe, rgb, stamp_seconds(header), spatial, header)
        waiting = [lane for lane in self._lanes.copy() if item.number > lane.after]
        if any(item.number == lane.after + 1 for lane in waiting):
            camera.look_again()  # A `find` needs a view from after its goal.
        self._is_serving = True
        while True:
            self._prepare_camera()
            frame = self._rig.turns.run(observe)
            if self._rewinds != camera.counts.rewinds:
                self._rewinds = camera.counts.rewinds
                self._rig.frames.rewind()
            waiting = [lane for lane in waiting if not self._process(lane, frame)]
            if not waiting:
                break
        self._served_at = time.monotonic()
        self.traffic.published += 1
        self.traffic.late += self._offered_at - item.came_at > _LATE_S
        self._objects.publish(
            frame, self._rig.max_age_s, lambda: self._must_reset or self._stopped_at is not None
        )

    def _spatial(self, item: _Item, shape: tuple[int, ...]) -> Spatial:
        """Live, a mask waits only a moment for its depth and its transform."""
        depth, frames, pairing = self._depth, self._rig.frames, item.pairing
        header, soon = pairing.header, item.came_at + _MASK_WAITS_S

        def has_come() -> bool:
            if time.monotonic() >= pairing.deadline:
                return True
            return depth.wait(pairing, soon) and frames.wait(header, soon)

        pose = frames.pose_source(header, pairing.deadline)
        spatial = Spatial(depth.source(pairing, shape), pose, frames.is_fixed)
        return replace(spatial, has_come=has_come) if self._is_live else spatial

    def _prepare_camera(self) -> None:
        # A first mask may come between the two, and a bad one shows only once it is decoded.
        missing = self._self_mask.complaint()
        camera, mask = self._rig.camera, self._self_mask.mask()
        self._body_unknown = self._self_mask.complaint() or (missing if mask is None else "")
        # Without a mask, the scene has taken the robot's body for objects.
        if self._must_reset or (self._mask is None and mask is not None):
            self._must_reset = False
            camera.reset()
        if mask is not self._mask or mask is None:
            camera.self_mask = self._mask = mask

    def _process(self, lane: Lane, frame: CameraFrame) -> bool:
        """A result that a change overtook is computed again. False if a reset voided the frame."""
        while not lane.is_over:
            if self._must_reset:
                return False
            lane.prepare()
            result = self._rig.turns.run(lambda: lane.stream.process(frame))
            if result.present and self._body_unknown:
                result = result.withheld(self._body_unknown)
            with lane.guard:
                self._offered_at = time.monotonic()
                if not self._must_reset and lane.offer(result, frame):
                    break
        return True
