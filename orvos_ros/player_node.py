"""Plays a video, or the demo scene, as a camera on `image`."""

from collections.abc import Iterator

from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from orvos_core.video.demo_scene import demo_footage
from orvos_core.video.sources import Footage, Stamped, open_footage
from orvos_ros.conversions import image_message
from orvos_ros.parameters import PlayerParameters, declare
from orvos_ros.process import run

# On a small CPU a live answer takes seconds, so the camera pans slowly enough to watch one come.
_DEMO_SLOWDOWN = 20
_DEMO_FPS = 15


class PlayerNode(Node):
    def __init__(self) -> None:
        super().__init__("player")
        self._settings = declare(self, PlayerParameters)
        self._publisher = self.create_publisher(Image, "image", 5)

    def start(self) -> bool:
        footage = self._open()
        self._frames = self._repeated(footage)
        self._timer = self.create_timer(1 / footage.fps, self._publish)
        return True

    def _open(self) -> Footage:
        video = self._settings.video
        return open_footage(video) if video else demo_footage(_DEMO_FPS, _DEMO_SLOWDOWN)

    def _repeated(self, footage: Footage) -> Iterator[Stamped]:
        yield from footage.frames
        while self._settings.loop:
            yield from self._open().frames

    def _publish(self) -> None:
        if (frame := next(self._frames, None)) is None:
            self._timer.cancel()
            self.get_logger().info("the video has ended")
            return
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._settings.frame_id)
        self._publisher.publish(image_message(frame[0], header))


def main() -> int:
    return run(PlayerNode)
