"""The topics that carry a stream's results."""

from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Header

from orvos_core import Result, geometry
from orvos_core.media.overlay import draw
from orvos_ros.conversions import image_message, mask_message, target_message
from orvos_ros.msg import Target

_DEPTH = 10


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._mask = node.create_publisher(Image, "~/mask", _DEPTH)
        self._present = node.create_publisher(Bool, "~/present", _DEPTH)
        self._target = node.create_publisher(Target, "~/target", _DEPTH)
        self._overlay = node.create_publisher(Image, "~/overlay", 1)
        self._reason_for: tuple[str, str] | None = None

    def publish(self, result: Result, header: Header, rgb: geometry.Image) -> None:
        self._mask.publish(mask_message(result, header))
        self._present.publish(Bool(data=result.present))
        self._target.publish(target_message(result, header))
        if self._overlay.get_subscription_count():
            self._overlay.publish(image_message(draw(rgb, [result]), header))
        if result.reason and self._reason_for != (result.query, result.state):
            self._node.get_logger().warning(f"{result.state} for {result.query!r}: {result.reason}")
        self._reason_for = result.query, result.state
