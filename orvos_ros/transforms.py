"""The frames that positions come in, and the transforms to them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from orvos_core import OrvosError, Result, SceneObject
from orvos_core.types.errors import first_line
from orvos_core.types.surface import Pose
from orvos_core.video.spatial import PoseSource
from orvos_ros.conversions import stamp_seconds, to_pose

_POLL_S = 0.002
_RECENT_S = 0.2
_COMPLAINT_S = 10.0


class Tf:
    """The node's link to tf2, which is imported only for this."""

    def __init__(self, node: Node) -> None:
        try:
            import tf2_ros
        except ImportError as error:
            raise OrvosError(
                f"target_frame and fixed_frame need the ROS package tf2_ros_py ({error}); "
                "install it with rosdep"
            ) from error
        self.error = tf2_ros.TransformException
        self.buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self.buffer, node)
        self._broadcaster = tf2_ros.TransformBroadcaster(node)

    def broadcast(self, transforms: Sequence[TransformStamped]) -> None:
        self._broadcaster.sendTransform(list(transforms))


class CameraFrames:
    """The core is given the camera's pose in the fixed frame or, without one, the target frame."""

    def __init__(
        self, tf: Tf | None = None, optical: str = "", target: str = "", fixed: str = ""
    ) -> None:
        self.tf, self.is_fixed = tf, bool(fixed)
        self._optical, self._target, self._core = optical, target or fixed, fixed or target
        self._failures: dict[str, tuple[float, str]] = {}

    @property
    def complaint(self) -> str:
        """Why the last frame that needed a transform got none, if that was lately."""
        since = time.monotonic() - _COMPLAINT_S
        return next((why for at, why in self._failures.copy().values() if at > since), "")

    def header(self, image: Header) -> Header:
        """For the positions that were measured on that image."""
        return Header(stamp=image.stamp, frame_id=self._target or self._optical or image.frame_id)

    def pose_source(self, image: Header, deadline: float) -> PoseSource | None:
        """It looks up when it is first asked, on the thread that asks."""

        @cache
        def pose() -> Pose | None:
            self.wait(image, deadline)
            return self._lookup(self._core, self._source(image), image)

        return pose if self.tf else None

    def wait(self, image: Header, deadline: float) -> bool:
        """Whether the transforms of the image's moment came by then."""
        if not self.tf:
            return True
        at = Time.from_msg(image.stamp)
        for target, source in ((self._core, self._source(image)), (self._target, self._core)):
            while target != source and not self.tf.buffer.can_transform(target, source, at):
                if time.monotonic() >= deadline:
                    return False
                time.sleep(_POLL_S)
        return True

    def rewind(self) -> None:
        """tf2 refuses transforms from before those that it holds."""
        if self.tf:
            self.tf.buffer.clear()

    def reframed(self, result: Result, exact: bool = True) -> Result:
        """In the target frame. Unless `exact`, a transform from just before will do."""
        has_place = result.last_seen or any(one.surface for one in result.instances)
        if self._target == self._core or not has_place:
            return result
        pose = self._to_target(result.header, exact)
        return replace(
            result,
            instances=tuple(one.transformed(pose) for one in result.instances),
            last_seen=result.last_seen and result.last_seen.transformed(pose),
        )

    def reframed_objects(self, objects: Sequence[SceneObject], image: Header) -> list[SceneObject]:
        if self._target == self._core:
            return list(objects)
        pose = self._to_target(image, exact=True)
        return [one.transformed(pose) for one in objects]

    def _source(self, image: Header) -> str:
        return str(self._optical or image.frame_id.lstrip("/"))

    def _to_target(self, image: Header, exact: bool) -> Pose | None:
        assert self.tf
        if exact or self.wait(image, 0):
            return self._lookup(self._target, self._core, image)
        latest = self._tried(
            self._target, lambda b: b.lookup_transform(self._target, self._core, Time())
        )
        is_recent = latest and abs(stamp_seconds(image) - stamp_seconds(latest.header)) <= _RECENT_S
        return to_pose(latest.transform) if is_recent else None

    def _lookup(self, target: str, source: str, image: Header) -> Pose | None:
        if target == source:
            return np.eye(4)
        at = Time.from_msg(image.stamp)
        found = self._tried(target, lambda buffer: buffer.lookup_transform(target, source, at))
        return to_pose(found.transform) if found else None

    def _tried(self, target: str, lookup: Callable[[Any], Any]) -> Any:
        assert self.tf
        try:
            found = lookup(self.tf.buffer)
        except self.tf.error as error:
            why = f"no position in {target}: {first_line(error)}"
            self._failures[target] = time.monotonic(), why
            return None
        self._failures.pop(target, None)
        return found
