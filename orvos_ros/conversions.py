"""Between ROS messages and the core's types."""

from array import array
from typing import Any, TypeAlias

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseStamped, Vector3
from sensor_msgs.msg import CompressedImage, Image, PointCloud2, PointField, RegionOfInterest
from std_msgs.msg import Header

import orvos_core
from orvos_core import geometry
from orvos_core.api.camera import Listing
from orvos_core.config.queries import printable
from orvos_core.geometry import Surface, Vector
from orvos_core.video.depth_messages import decode_compressed_depth, decode_raw_depth
from orvos_core.video.levels import Levels
from orvos_core.video.messages import decode_compressed, decode_raw
from orvos_ros.msg import Instance, Objects, Rival, SceneObject, Target

ImageMessage: TypeAlias = Image | CompressedImage
IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}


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


def stamp_seconds(header: Header) -> float:
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def image_message(pixels: geometry.Image, header: Header) -> Image:
    """`mono8` for HxW, `rgb8` for HxWx3."""
    height, width = pixels.shape[:2]
    return Image(
        header=header,
        height=height,
        width=width,
        encoding="mono8" if pixels.ndim == 2 else "rgb8",
        step=pixels.size // height,
        data=array("B", pixels.tobytes()),  # rclpy checks any other type byte by byte.
    )


def mask_message(result: orvos_core.Result) -> Image:
    return image_message(result.mask.view(np.uint8) * np.uint8(255), result.header)


def target_message(result: orvos_core.Result) -> Target:
    return Target(
        header=result.header,
        query=result.query,
        reading=printable(result.reading),
        present=result.present,
        score=result.score,
        state=result.state.value,
        reason=printable(result.reason),
        source=result.source.value,
        reasoned_age=result.reasoned_age,
        tracked_age=result.tracked_age,
        instances=[_instance_message(instance) for instance in result.instances],
        rivals=[
            Rival(id=rival.id, score=rival.score, box=_region(rival.box), tied=rival.tied)
            for rival in result.rivals
        ],
        locked=result.locked is not None,
        locked_id=result.locked or 0,
    )


def objects_message(listing: Listing) -> Objects:
    objects = [_object_message(one, listing.header) for one in listing.objects]
    return Objects(header=listing.header, objects=objects, note=printable(listing.note))


def _object_message(one: orvos_core.SceneObject, header: Header) -> SceneObject:
    message = SceneObject(id=one.id, label=one.label, score=one.score, box=_region(one.box))
    if one.last_seen_s == stamp_seconds(header):  # A float cannot hold every nanosecond.
        message.last_seen = header.stamp
    else:
        message.last_seen.sec, message.last_seen.nanosec = divmod(
            round(one.last_seen_s * 1e9), 10**9
        )
    if one.position:
        message.has_position, message.position = True, _xyz(Point, one.position)
    return message


def _region(box: geometry.Box) -> RegionOfInterest:
    x0, y0, x1, y1 = (max(int(edge), 0) for edge in box)
    return RegionOfInterest(x_offset=x0, y_offset=y0, width=x1 - x0, height=y1 - y0)


def _instance_message(instance: orvos_core.Instance) -> Instance:
    message = Instance(
        id=instance.id,
        score=instance.score,
        box=_region(instance.box),
        centroid=Point(x=instance.centroid[0], y=instance.centroid[1]),
        area=instance.area,
    )
    if surface := instance.surface:
        message.has_position = True
        message.position, message.extent = (
            _xyz(Point, surface.position),
            _xyz(Vector3, surface.extent),
        )
    return message


def pose_message(surface: Surface, header: Header) -> PoseStamped:
    """With the optical frame's own orientation."""
    return PoseStamped(header=header, pose=Pose(position=_xyz(Point, surface.position)))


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
        data=array("B", points.tobytes()),
        is_dense=True,
    )


def _xyz(kind: Any, values: Vector) -> Any:
    return kind(**dict(zip("xyz", values, strict=True)))
