"""A camera's images, and what to tell the operator when none come."""

import time
from collections.abc import Callable

from rclpy.node import Node

from orvos_ros.conversions import IMAGE_TYPES, ImageMessage, stamp_seconds
from orvos_ros.losses import Losses
from orvos_ros.subscription import Subscription

_SILENCE_S = 3.0
_LOST = (
    "gaps in the stamps suggest that {:.0%} of the images on {} are lost on the way; make the "
    "camera reliable, or give it the Fast DDS profile for large images"
)


class ImageInput:
    def __init__(
        self, node: Node, name: str, queue_size: int, receive: Callable[[ImageMessage], None]
    ) -> None:
        self._node, self._name, self._receive = node, name, receive
        self._subscription = Subscription(node, name, IMAGE_TYPES, queue_size, self._on_image)
        self.topic = self._subscription.topic
        self._heard_at = time.monotonic()
        self._losses = Losses()

    def complaint(self) -> str:
        """Why images may not be coming. Empty while they are."""
        silent_s = time.monotonic() - self._heard_at
        if silent_s < _SILENCE_S:
            share = self._losses.share()
            return _LOST.format(share, self.topic) if share else ""
        publishers = [
            f"{info.node_namespace.rstrip('/')}/{info.node_name} ({info.topic_type})"
            for info in self._node.get_publishers_info_by_topic(self._name)
        ]
        text = f"no image on {self.topic} for {silent_s:.0f} s; "
        text += f"publishers: {', '.join(publishers) or 'none'}"
        others = [name for name in image_topics(self._node) if name.split()[0] != self.topic]
        return text + (f"; other image topics: {', '.join(others)}" if others else "")

    def close(self) -> None:
        self._subscription.close()

    def _on_image(self, message: ImageMessage) -> None:
        self._heard_at = time.monotonic()
        self._losses.add(stamp_seconds(message.header))
        self._receive(message)


def image_topics(node: Node) -> list[str]:
    """Those that others publish, each with its type."""
    own = f"{node.get_fully_qualified_name()}/"
    return [
        f"{name} ({types[0]})"
        for name, types in node.get_topic_names_and_types()
        if types[0] in IMAGE_TYPES and not name.startswith(own) and node.count_publishers(name)
    ]
