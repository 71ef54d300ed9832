"""`~/objects`: a camera's scene, for as long as it holds."""

import threading
from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import Header

from orvos_core.api.camera import CameraFrame, Listing
from orvos_ros.conversions import objects_message
from orvos_ros.msg import Objects
from orvos_ros.outputs import Unwatched
from orvos_ros.transforms import CameraFrames

_DEPTH = 10
_NOT_KEPT = "no scene is kept: that takes the select reasoner, and watch or a query"


class ObjectsOutput:
    def __init__(self, node: Node, prefix: str) -> None:
        self._publisher = node.create_publisher(
            Objects, f"{prefix}/objects", _DEPTH, callback_group=Unwatched()
        )
        self._guard = threading.Lock()
        self._header = Header()
        self._shown: Listing | str = ""
        """Or why there is none."""
        self._readers = 0
        self.frames = CameraFrames()

    def publish(self, frame: CameraFrame, max_age_s: float, is_void: Callable[[], bool]) -> None:
        """Give it every frame. It publishes what has changed, or is new to a subscriber."""
        before, self._readers = self._readers, self._publisher.get_subscription_count()
        news = self._news(frame, max_age_s) if self._readers else ""
        with self._guard:
            if not is_void():
                self._header = frame.header
                if news is not self._shown or self._readers > before:
                    self._show(news)

    def withdraw(self, note: str) -> None:
        """Say that the last list no longer holds."""
        with self._guard:
            if isinstance(self._shown, Listing):
                self._show(note)

    def _news(self, frame: CameraFrame, max_age_s: float) -> Listing | str:
        if not frame.watched:
            return _NOT_KEPT
        if frame.is_blocked:
            return "the view is blocked or blank"
        if frame.index and frame.stamp_s and frame.header.stamp == self._header.stamp:
            return "the camera has repeated its last stamp"
        seen = next((watched.frame for watched in frame.watched.values() if watched), None)
        if seen is None:
            return "the view has not been looked at yet"
        if frame.time_s - seen.time_s > max_age_s and seen.keyframe is not frame.keyframe:
            return "the scene is older than the profile's max_reasoned_age_s"
        return frame.camera.listing or ""

    def _show(self, news: Listing | str) -> None:
        self._shown = news
        if isinstance(news, Listing):
            objects = tuple(self.frames.reframed_objects(news.objects, news.header))
            frame_id = self.frames.header(news.header).frame_id
            self._publisher.publish(objects_message(news._replace(objects=objects), frame_id))
        elif news:
            self._publisher.publish(Objects(header=self._header, note=news))
