"""The topics that carry a stream's results."""

from functools import partial

from geometry_msgs.msg import PoseStamped
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Bool, Header

from orvos_core import Result, State
from orvos_core.api.camera import CameraFrame
from orvos_core.config.queries import printable, shortened
from orvos_core.geometry import Surface
from orvos_core.video.overlay import draw
from orvos_ros.conversions import (
    cloud_message,
    image_message,
    mask_message,
    pose_message,
    target_message,
)
from orvos_ros.msg import Target

_DEPTH = 10


class Unwatched(ReentrantCallbackGroup):
    """Keeps publishers' events out of the executor's wait, which it builds anew for each image."""

    def can_execute(self, entity: object) -> bool:
        return False


class Outputs:
    def __init__(self, node: Node, prefix: str) -> None:
        self._node = node
        publisher = partial(node.create_publisher, callback_group=Unwatched())
        self._mask = publisher(Image, f"{prefix}/mask", _DEPTH)
        self._present = publisher(Bool, f"{prefix}/present", _DEPTH)
        self._target = publisher(Target, f"{prefix}/target", _DEPTH)
        self._overlay = publisher(Image, f"{prefix}/overlay", 1)
        self._pose = publisher(PoseStamped, f"{prefix}/pose", _DEPTH)
        self._cloud = publisher(PointCloud2, f"{prefix}/cloud", 1)
        self.latest: Result | None = None
        self._located: Surface | None = None

    def publish(self, result: Result, frame: CameraFrame) -> None:
        self._mask.publish(mask_message(result))
        self._announce(result)
        surface = result.instances[0].surface if result.present else None
        if surface and surface is not self._located:
            self._located, header = surface, (result.basis or result).header
            self._pose.publish(pose_message(surface, header))
            if self._cloud.get_subscription_count():
                self._cloud.publish(cloud_message(surface, header))
        if self._overlay.get_subscription_count():
            self._overlay.publish(image_message(draw(frame.rgb, [result]), result.header))

    def withdraw(self, query: str, locked_id: int, state: State, reason: str) -> None:
        """Say, with no frame and so no mask, that the last result no longer holds."""
        header = self.latest.header if self.latest else Header()
        self._announce(
            Result(query, 0, (0, 0), state, reason=reason, header=header, locked=locked_id or None)
        )

    def _announce(self, result: Result) -> None:
        self._present.publish(Bool(data=result.present))
        self._target.publish(target_message(result))
        last, self.latest = self.latest, result
        if result.problem and not (
            last and (last.query, last.state) == (result.query, result.state)
        ):
            self._node.get_logger().warning(
                f"{result.state} for {shortened(result.query)!r}: {printable(result.problem)}"
            )
