"""A subscription that takes its type and reliability from whoever publishes the topic."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from orvos_ros.conversions import ImageMessage

_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
_POLL_S = 0.2
_SILENCE_S = 3.0
_REPEAT_WARNING_S = 15.0


class ImageInput:
    """Reliable where the camera allows it, since best effort loses many large images."""

    def __init__(
        self, node: Node, topic: str, depth: int, receive: Callable[[ImageMessage], None]
    ) -> None:
        self._node = node
        self._name = topic
        self.topic = node.resolve_topic_name(topic)
        self._depth = depth
        self._receive = receive
        self._subscription: Any = None
        self._subscribed_as: tuple[str, ReliabilityPolicy] | None = None
        self._heard_at = time.monotonic()
        self._warn_at = self._heard_at + _SILENCE_S
        # A steady clock runs even when simulated time does not.
        self._timer = node.create_timer(
            _POLL_S, self._poll, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def complaint(self) -> str:
        """Why no images may be coming. Empty while they are."""
        silent_s = time.monotonic() - self._heard_at
        if silent_s < _SILENCE_S:
            return ""
        publishers = [
            f"{info.node_namespace.rstrip('/')}/{info.node_name} ({info.topic_type})"
            for info in self._node.get_publishers_info_by_topic(self._name)
        ]
        text = f"no image on {self.topic} for {silent_s:.0f} s; "
        text += f"publishers: {', '.join(publishers) or 'none'}"
        own = f"{self._node.get_fully_qualified_name()}/"
        others = [
            f"{name} ({types[0]})"
            for name, types in self._node.get_topic_names_and_types()
            if types[0] in _TYPES and name != self.topic and not name.startswith(own)
        ]
        return text + (f"; other image topics: {', '.join(others)}" if others else "")

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._unsubscribe()

    def _poll(self) -> None:
        cameras = [
            i for i in self._node.get_publishers_info_by_topic(self._name) if i.topic_type in _TYPES
        ]
        if cameras:
            reliable = all(i.qos_profile.reliability == ReliabilityPolicy.RELIABLE for i in cameras)
            reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            self._subscribe(min(i.topic_type for i in cameras), reliability)
        if time.monotonic() >= self._warn_at:
            self._warn_at = time.monotonic() + _REPEAT_WARNING_S
            self._node.get_logger().warning(self.complaint())

    def _subscribe(self, type_name: str, reliability: ReliabilityPolicy) -> None:
        if self._subscribed_as != (type_name, reliability):
            self._unsubscribe()
            qos = QoSProfile(depth=self._depth, reliability=reliability)
            self._subscription = self._node.create_subscription(
                _TYPES[type_name], self._name, self._on_image, qos
            )
            self._subscribed_as = type_name, reliability
            self._node.get_logger().info(
                f"reading {self.topic} as {type_name}, {reliability.name.lower()}"
            )

    def _unsubscribe(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._subscribed_as = None

    def _on_image(self, message: ImageMessage) -> None:
        self._heard_at = time.monotonic()
        self._warn_at = self._heard_at + _SILENCE_S
        self._receive(message)
