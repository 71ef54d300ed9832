"""Between ROS messages and the core's types."""

from array import array
from collections.abc import Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Transform, Vector3
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CompressedImage, Image, PointCloud2, PointField, RegionOfInterest
from std_msgs.msg import Header

import orvos_core
from orvos_core.api.camera import Listing
from orvos_core.config.queries import printable
from orvos_core.types import geometry
from orvos_core.types.geometry import Vector
from orvos_core.types.oriented_box import OrientedBox
from orvos_core.types.surface import Surface
from orvos_core.video.depth_messages import decode_compressed_depth, decode_raw_depth
from orvos_core.video.levels import Levels
from orvos_core.video.messages import decode_compressed, decode_raw
from orvos_ros.msg import Instance, Objects, Rival, SceneObject, Target

ImageMessage: TypeAlias = Image | CompressedImage
IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
_JPEG_QUALITY = 85
_MAX_MASK_VALUE = 65535


def to_rgb(
    message: ImageMessage, encoding: str = "", levels: Levels | None = None
) -> geometry.Image:
    if isinstance(message, CompressedImage):
        return decode_compressed(message, encoding, levels)
    return decode_raw(message, encoding, levels)


def to_metres(message: ImageMessage) -> geometry.Floats:
    if isinstance(message, CompressedImage):
        return decode_compressed_depth(message)
    return decode_raw_depth(message)


def to_mask(message: ImageMessage) -> geometry.Mask:
    """All that is not black, or in a JPEG, whose edges ring, all that is bright."""
    is_jpeg = isinstance(message, CompressedImage) and bytes(message.data[:2]) == b"\xff\xd8"
    rgb = to_rgb(message)
    return np.asarray((rgb[..., 0] | rgb[..., 1] | rgb[..., 2]) > (127 if is_jpeg else 0))


def to_pose(transform: Transform) -> NDArray[np.float64]:
    turn, shift, pose = transform.rotation, transform.translation, np.eye(4)
    pose[:3, :3] = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    pose[:3, 3] = shift.x, shift.y, shift.z
    return pose


def stamp_seconds(header: Header) -> float:
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def image_message(pixels: NDArray[Any], header: Header) -> Image:
    """`mono8` or `mono16` for HxW, and `rgb8` for HxWx3."""
    height, width = pixels.shape[:2]
    return Image(
        header=header,
        height=height,
        width=width,
        encoding=f"mono{8 * pixels.itemsize}" if pixels.ndim == 2 else "rgb8",
        step=pixels.nbytes // height,
        data=_bytes(pixels),
    )


def mask_message(result: orvos_core.Result) -> Image:
    return image_message(result.mask.view(np.uint8) * np.uint8(255), result.header)


def jpeg_message(rgb: geometry.Image, header: Header) -> CompressedImage:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
    label = "rgb8; jpeg compressed bgr8"
    return CompressedImage(header=header, format=label, data=_bytes(jpeg))


def instance_mask_message(result: orvos_core.Result) -> Image:
    """Where masks overlap, the better instance is on top."""
    ids, values = np.zeros(result.shape, "<u2"), _mask_values(result)
    for one in reversed(result.instances):
        np.copyto(ids[one.box.slices], values[one.id], where=one.mask[one.box.slices])
    return image_message(ids, result.header)


def _mask_values(result: orvos_core.Result) -> dict[int, int]:
    values: dict[int, int] = {}
    for id_ in sorted(one.id for one in result.instances):
        value = (id_ - 1) % _MAX_MASK_VALUE + 1
        while value in values.values():
            value = value % _MAX_MASK_VALUE + 1
        values[id_] = value
    return values


def target_message(result: orvos_core.Result, position_frame: str) -> Target:
    values = _mask_values(result)
    message = Target(
        header=result.header,
        position_frame=position_frame,
        query=result.query,
        reading=printable(result.reading),
        present=result.present,
        score=result.score,
        state=result.state.value,
        reason=printable(result.reason),
        source=result.source.value,
        reasoned_age=result.reasoned_age,
        tracked_age=result.tracked_age,
        instances=[_instance_message(i, values[i.id], result.stamp_s) for i in result.instances],
        rivals=[
            Rival(id=rival.id, score=rival.score, box=_region(rival.box), tied=rival.tied)
            for rival in result.rivals
        ],
        locked=result.locked is not None,
        locked_id=result.locked or 0,
    )
    if result.last_seen:
        message.has_last_seen = True
        message.last_seen = _object_message(result.last_seen, result.header)
    return message


def objects_message(listing: Listing, position_frame: str) -> Objects:
    return Objects(
        header=listing.header,
        objects=[_object_message(one, listing.header) for one in listing.objects],
        position_frame=position_frame,
        note=printable(listing.note),
    )


def _object_message(one: orvos_core.SceneObject, header: Header) -> SceneObject:
    message = SceneObject(id=one.id, label=one.label, score=one.score, box=_region(one.box))
    message.in_view = one.in_view
    if one.last_seen_s == stamp_seconds(header):  # A float cannot hold every nanosecond.
        message.last_seen = header.stamp
    else:
        message.last_seen.sec, message.last_seen.nanosec = divmod(
            round(one.last_seen_s * 1e9), 10**9
        )
    if one.position:
        message.has_position, message.position = True, xyz(Point, one.position)
    return message


def _region(box: geometry.Box) -> RegionOfInterest:
    x0, y0, x1, y1 = (max(int(edge), 0) for edge in box)
    return RegionOfInterest(x_offset=x0, y_offset=y0, width=x1 - x0, height=y1 - y0)


def _instance_message(instance: orvos_core.Instance, mask_value: int, stamp_s: float) -> Instance:
    message = Instance(
        id=instance.id,
        label=printable(instance.label),
        mask_value=mask_value,
        score=instance.score,
        box=_region(instance.box),
        centroid=Point(x=instance.centroid[0], y=instance.centroid[1]),
        area=instance.area,
    )
    if surface := instance.surface:
        box = surface.oriented_box
        message.has_position, message.position_age = True, float(max(stamp_s - surface.stamp_s, 0))
        message.position, message.extent = (
            xyz(Point, surface.position),
            xyz(Vector3, surface.extent),
        )
        message.box_pose, message.box_size = box_pose(box), xyz(Vector3, box.size)
    if instance.velocity:
        message.has_velocity, message.velocity = True, xyz(Vector3, instance.velocity)
    return message


def box_pose(box: OrientedBox) -> Pose:
    x, y, z, w = box.quaternion
    return Pose(position=xyz(Point, box.centre), orientation=Quaternion(x=x, y=y, z=z, w=w))


def pose_message(position: Vector, header: Header) -> PoseStamped:
    """With its frame's own orientation."""
    return PoseStamped(header=header, pose=Pose(position=xyz(Point, position)))


def cloud_message(surface: Surface, header: Header) -> PointCloud2:
    points = surface.points.astype("<f4")
    return PointCloud2(
        header=header,
        height=1,
        width=len(points),
        fields=[
            PointField(name=name, offset=4 * i, datatype=PointField.FLOAT32, count=1)
            for i, name in enumerate("xyz")
        ],
        point_step=12,
        row_step=points.nbytes,
        data=_bytes(points),
        is_dense=True,
    )


def _bytes(values: NDArray[Any]) -> "array[int]":
    """rclpy checks any other type byte by byte."""
    data = array("B")
    data.frombytes(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return data


def xyz(kind: Any, values: Sequence[float]) -> Any:
    return kind(**dict(zip("xyz", values, strict=True)))
