"""Pairs each colour image with the depth image of its moment, and refuses one that does not fit."""

import math
import re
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

from orvos_core import BadFrameError, Depth, Distortion, Intrinsics
from orvos_core.video.depth import DepthSource
from orvos_ros.conversions import IMAGE_TYPES, ImageMessage, stamp_seconds, to_metres
from orvos_ros.image_input import image_topics
from orvos_ros.names import topic
from orvos_ros.parameters import SegmentParameters
from orvos_ros.subscription import Subscription

_HELD_MESSAGES = 10
_WAIT_S = 0.15
"""After a colour image, for a depth image that is still on its way."""
_SAME_STAMP_S = 0.002
_SILENCE_S = 3.0
_RECTIFIED = re.compile(r"[/_](rect|undistort)")
_PINHOLE_MODELS, _FISHEYE_MODELS = (
    ("plumb_bob", "rational_polynomial", ""),
    ("equidistant", "fisheye"),
)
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
    def __init__(self, node: Node, camera: str, settings: Callable[[], SegmentParameters]) -> None:
        self._node, self._settings = node, settings
        name = topic(camera, "depth")
        is_remapped = node.resolve_topic_name(name) != node.resolve_topic_name(
            name, only_expand=True
        )
        self._is_expected = is_remapped or bool(settings().target_frame or settings().fixed_frame)
        self._first_image_at: float | None = None
        # By image_proc's convention, as camera_info is the same for both.
        is_named_so = bool(_RECTIFIED.search(node.resolve_topic_name(topic(camera, "image"))))
        geometry = settings().image_geometry
        self._is_rectified = is_named_so if geometry == "auto" else geometry == "rectified"
        self._arrived = threading.Condition()
        self._messages: deque[tuple[float, ImageMessage]] = deque(maxlen=_HELD_MESSAGES)
        self._waiting: deque[Pairing] = deque(maxlen=_HELD_MESSAGES)
        self._info: Any = None
        self._flaw = ""
        """Why the last frame that needed depth got none."""
        self._depth = Subscription(node, name, IMAGE_TYPES, _HELD_MESSAGES, self._on_depth)
        self._infos = Subscription(
            node, topic(camera, "camera_info"), _INFO_TYPES, 1, self._on_info
        )

    def pair(self, header: Header) -> Pairing:
        """For a colour image that has just come."""
        now_s = time.monotonic()
        pairing, self._first_image_at = (
            Pairing(header, now_s + _WAIT_S),
            self._first_image_at or now_s,
        )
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
                self._flaw = f"no pose from {self._depth.topic}: {error}"
                return None
            self._flaw = ""
            return found

        return depth

    def wait(self, pairing: Pairing, deadline: float) -> bool:
        """Whether its depth came by then, or none is to come."""
        with self._arrived:
            return not self._depth.has_publisher or self._arrived.wait_for(
                lambda: pairing.is_final, deadline - time.monotonic()
            )

    def complaint(self) -> str:
        """Empty where no depth was asked for, and nothing publishes any."""
        has_waited = self._first_image_at and time.monotonic() - self._first_image_at > _SILENCE_S
        if self._messages or not (self._is_expected and has_waited):
            return self._flaw
        others = [name for name in image_topics(self._node) if "depth" in name.lower()]
        listed = ", ".join(others) or "none"
        return (
            f"no depth has come on {self._depth.topic}; depth topics: {listed}. "
            "It must be aligned with the colour image: a RealSense needs align_depth.enable:=true"
        )

    def close(self) -> None:
        self._depth.close()
        self._infos.close()

    def _decode(self, pairing: Pairing, width: int, height: int) -> Depth:
        self.wait(pairing, pairing.deadline)
        message, info = pairing.message, self._info
        if message is None:
            raise BadFrameError("no depth image has come")
        if pairing.gap_s > self._settings().depth_tolerance_s:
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
        return Depth(metres, *_lens(info, self._is_rectified))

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


def _lens(info: CameraInfo, is_rectified: bool) -> tuple[Intrinsics, Distortion | None]:
    """K and D describe a raw image, and P a rectified one. Some drivers fill in K alone."""
    p, k = info.p, info.k
    raw, rectified = (
        Intrinsics(*map(float, values))
        for values in ((k[0], k[4], k[2], k[5]), (p[0], p[5], p[2], p[6]))
    )
    if not is_rectified and raw.is_usable and any(info.d):
        model = info.distortion_model
        is_fisheye = model in _FISHEYE_MODELS
        distortion = Distortion(tuple(info.d)[: 4 if is_fisheye else None], is_fisheye)
        if not (distortion.is_usable and (is_fisheye or model in _PINHOLE_MODELS)):
            raise BadFrameError(
                f"camera_info's distortion {model!r} with {len(info.d)} coefficients is not known; "
                "give rectified images, and set image_geometry to rectified"
            )
        return raw, distortion
    for intrinsics in (rectified, raw):
        if intrinsics.is_usable:
            return intrinsics, None
    raise BadFrameError("camera_info has no focal length; calibrate the camera")
