"""The topics that carry a stream's results."""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import Bool, Header
from visualization_msgs.msg import MarkerArray

from orvos_core import Result, State
from orvos_core.api.camera import CameraFrame
from orvos_core.config.queries import printable, shortened
from orvos_core.video.overlay import draw
from orvos_ros import conversions, standard_messages
from orvos_ros.msg import Target
from orvos_ros.transforms import CameraFrames

_DEPTH = 10
_VISION_TOPICS = "detections", "detections_3d"


class Unwatched(ReentrantCallbackGroup):
    """Keeps publishers' events out of the executor's wait, which it builds anew for each image."""

    def can_execute(self, entity: object) -> bool:
        return False


class Outputs:
    def __init__(self, node: Node, prefix: str) -> None:
        self._node, self._prefix = node, prefix
        kinds = {
            "mask": (Image, _DEPTH),
            "present": (Bool, _DEPTH),
            "target": (Target, _DEPTH),
            "pose": (PoseStamped, _DEPTH),
            "present_mask": (Image, _DEPTH),
            "instance_mask": (Image, _DEPTH),
            "markers": (MarkerArray, _DEPTH),
            "cloud": (PointCloud2, 1),
            "overlay": (Image, 1),
            "overlay/compressed": (CompressedImage, 1),
        }
        if find_spec("vision_msgs"):
            from vision_msgs.msg import Detection2DArray, Detection3DArray

            kinds["detections"] = Detection2DArray, _DEPTH
            kinds["detections_3d"] = Detection3DArray, _DEPTH
        self._publishers = {
            name: node.create_publisher(kind, f"{prefix}/{name}", depth, callback_group=Unwatched())
            for name, (kind, depth) in kinds.items()
        }
        self._tf_prefix = node.resolve_topic_name(prefix, only_expand=True).lstrip("/")
        self.frames = CameraFrames()
        self.latest: Result | None = None

    def publish(self, result: Result, frame: CameraFrame) -> None:
        """The mask goes first."""
        self._publishers["mask"].publish(mask := conversions.mask_message(result))
        if result.present:
            self._offer("present_mask", lambda: mask)
        located = [self.frames.reframed(one) for one in result.located]
        is_own = located and located[-1].header is result.header
        self._announce(located[-1] if is_own else self.frames.reframed(result, exact=False))
        for one in located:
            self._place(one)
        self._offer("instance_mask", lambda: conversions.instance_mask_message(result))
        overlay, header = cache(lambda: draw(frame.rgb, [result])), result.header
        self._offer("overlay", lambda: conversions.image_message(overlay(), header))
        self._offer("overlay/compressed", lambda: conversions.jpeg_message(overlay(), header))

    def withdraw(self, query: str, locked_id: int, state: State, reason: str) -> None:
        """Say, with no frame and so no mask, that the last result no longer holds."""
        header = self.latest.header if self.latest else Header()
        self._announce(
            Result(query, 0, (0, 0), state, reason=reason, header=header, locked=locked_id or None)
        )

    def complaint(self) -> str:
        """Of a topic that is subscribed to, and cannot be published."""
        for name in set(_VISION_TOPICS) - self._publishers.keys():
            topic = self._node.resolve_topic_name(f"{self._prefix}/{name}")
            if self._node.count_subscribers(topic):
                return f"{topic} needs the ROS package vision_msgs; install it with rosdep"
        return ""

    def _announce(self, result: Result) -> None:
        self._publishers["present"].publish(Bool(data=result.present))
        frame_id = self.frames.header(result.header).frame_id
        self._publishers["target"].publish(conversions.target_message(result, frame_id))
        self._offer("detections", lambda: standard_messages.detections_2d(result))
        if not any(one.surface for one in result.instances):
            self._place(result)
        last, self.latest = self.latest, result
        if result.problem and not (
            last and (last.query, last.state) == (result.query, result.state)
        ):
            self._node.get_logger().warning(
                f"{result.state} for {shortened(result.query)!r}: {printable(result.problem)}"
            )

    def _place(self, result: Result) -> None:
        header = self.frames.header(result.header)
        if surface := result.instances[0].surface if result.present else None:
            self._publishers["pose"].publish(conversions.pose_message(surface.position, header))
            self._offer("cloud", lambda: conversions.cloud_message(surface, header))
        if self.frames.tf and any(one.surface for one in result.instances):
            self.frames.tf.broadcast(standard_messages.tf_frames(result, header, self._tf_prefix))
        self._offer("detections_3d", lambda: standard_messages.detections_3d(result, header))
        self._offer("markers", lambda: standard_messages.markers(result, header))

    def _offer(self, name: str, make: Callable[[], Any]) -> None:
        """It is made only while subscribed."""
        if (publisher := self._publishers.get(name)) and publisher.get_subscription_count():
            publisher.publish(make())
