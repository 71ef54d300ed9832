"""Pairs each colour image with the depth image of its moment, and refuses one that does not fit."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from orvos_core import BadFrameError, Depth, Intrinsics
from orvos_core.video.depth import DepthSource
from orvos_ros.conversions import IMAGE_TYPES, ImageMessage, stamp_seconds, to_metres
from orvos_ros.names import topic
from orvos_ros.subscription import Subscription

_HELD_MESSAGES = 10
_WAIT_S = 0.15
"""After a colour image, for a depth image that is still on its way."""
_SAME_STAMP_S = 0.002
_INFO_TYPES = {"sensor_msgs/msg/CameraInfo": CameraInfo}


@dataclass(eq=False)
class Pairing:
    """The depth message that is nearest in time to one colour image, so far."""

    header: Header
    deadline: float
    message: ImageMessage | None = None
    gap_s: float = math.inf
    is_final: bool = False
    """No later message can be nearer."""

    def offer(self, message: ImageMessage) -> None:
        lead_s = stamp_seconds(message.header) - stamp_seconds(self.header)
        if abs(lead_s) <= self.gap_s:
            self.message, self.gap_s = message, abs(lead_s)
        # One that is far ahead is from before a rewind.
        self.is_final |= -_SAME_STAMP_S <= lead_s <= _WAIT_S


class DepthInput:
    def __init__(self, node: Node, camera: str, tolerance_s: Callable[[], float]) -> None:
        self._tolerance_s = tolerance_s
        self._arrived = threading.Condition()
        self._messages: deque[tuple[float, ImageMessage]] = deque(maxlen=_HELD_MESSAGES)
        self._waiting: deque[Pairing] = deque(maxlen=_HELD_MESSAGES)
        self._info: Any = None
        self.complaint = ""
        """Why the last frame that needed depth got none. Empty if nothing publishes any."""
        self._depth = Subscription(
            node, topic(camera, "depth"), IMAGE_TYPES, _HELD_MESSAGES, self._on_depth
        )
        self._infos = Subscription(
            node, topic(camera, "camera_info"), _INFO_TYPES, 1, self._on_info
        )

    def pair(self, header: Header) -> Pairing:
        """For a colour image that has just come."""
        now_s = time.monotonic()
        pairing = Pairing(header, now_s + _WAIT_S)
        with self._arrived:
            for heard_s, message in self._messages:
                # Stamps that are all zero always agree, so there the time of arrival must too.
                if stamp_seconds(header) or now_s - heard_s <= _WAIT_S:
                    pairing.offer(message)
            self._waiting.append(pairing)
        return pairing

    def source(self, pairing: Pairing, shape: tuple[int, ...]) -> DepthSource:
        """It decodes when it is first asked, on the thread that asks."""

        @cache
        def depth() -> Depth | None:
            if not self._depth.has_publisher:
                return None
            try:
                found = self._decode(pairing, shape[1], shape[0])
            except BadFrameError as error:
                self.complaint = f"no pose from {self._depth.topic}: {error}"
                return None
            self.complaint = ""
            return found

        return depth

    def close(self) -> None:
        self._depth.close()
        self._infos.close()

    def _decode(self, pairing: Pairing, width: int, height: int) -> Depth:
        with self._arrived:
            wait_s = pairing.deadline - time.monotonic()
            self._arrived.wait_for(lambda: pairing.is_final, wait_s)
        message, info = pairing.message, self._info
        if message is None:
            raise BadFrameError("no depth image has come")
        if pairing.gap_s > self._tolerance_s():
            raise BadFrameError(
                f"it is out of date: its stamp is {pairing.gap_s:.2f} s from the image's"
            )
        if info is None:
            raise BadFrameError(f"nothing has come on {self._infos.topic}")
        metres, own = to_metres(message), pairing.header.frame_id.lstrip("/")
        for name, frame_id, size in (
            ("depth", message.header.frame_id, metres.shape[::-1]),
            ("camera_info", info.header.frame_id, (info.width, info.height)),
        ):
            if size != (width, height) or (own and frame_id and frame_id.lstrip("/") != own):
                raise BadFrameError(
                    f"{name} is not aligned with the image: {size[0]}x{size[1]} in {frame_id!r}, "
                    f"against {width}x{height} in {own!r}"
                )
        return Depth(metres, _intrinsics(info))

    def _on_depth(self, message: ImageMessage) -> None:
        now_s = time.monotonic()
        with self._arrived:
            self._messages.append((now_s, message))
            for pairing in self._waiting:
                if stamp_seconds(pairing.header) or now_s <= pairing.deadline:
                    pairing.offer(message)
            self._arrived.notify_all()

    def _on_info(self, message: CameraInfo) -> None:
        self._info = message


def _intrinsics(info: CameraInfo) -> Intrinsics:
    """Aligned depth is rectified, which P describes. Some drivers fill in K alone."""
    p, k = info.p, info.k
    for values in ((p[0], p[5], p[2], p[6]), (k[0], k[4], k[2], k[5])):
        if (intrinsics := Intrinsics(*map(float, values))).is_usable:
            return intrinsics
    raise BadFrameError("camera_info has no focal length; calibrate the camera")
