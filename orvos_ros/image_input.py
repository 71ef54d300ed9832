"""A camera's images, and what to tell the operator when none come."""

import time
from collections.abc import Callable

from rclpy.node import Node

from orvos_ros.conversions import IMAGE_TYPES, ImageMessage
from orvos_ros.subscription import Subscription

_SILENCE_S = 3.0
_REPEAT_WARNING_S = 15.0


class ImageInput:
    def __init__(
        self, node: Node, name: str, queue_size: int, receive: Callable[[ImageMessage], None]
    ) -> None:
        self._node, self._name, self._receive = node, name, receive
        self._subscription = Subscription(node, name, IMAGE_TYPES, queue_size, self._on_image)
        self.topic = self._subscription.topic
        self._heard_at = time.monotonic()
        self._warn_at = self._heard_at + _SILENCE_S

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
            if types[0] in IMAGE_TYPES and name != self.topic and not name.startswith(own)
        ]
        return text + (f"; other image topics: {', '.join(others)}" if others else "")

    def warn_if_silent(self) -> None:
        if time.monotonic() >= self._warn_at:
            self._warn_at = time.monotonic() + _REPEAT_WARNING_S
            self._node.get_logger().warning(self.complaint())

    def close(self) -> None:
        self._subscription.close()

    def _on_image(self, message: ImageMessage) -> None:
        self._heard_at = time.monotonic()
        self._warn_at = self._heard_at + _SILENCE_S
        self._receive(message)
