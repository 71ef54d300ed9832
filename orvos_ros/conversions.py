"""Between ROS messages and the core's types."""

from array import array
from typing import TypeAlias

import numpy as np
from geometry_msgs.msg import Point
from sensor_msgs.msg import CompressedImage, Image, RegionOfInterest
from std_msgs.msg import Header

import orvos_core
from orvos_core import geometry
from orvos_core.media.messages import decode_compressed, decode_raw
from orvos_ros.msg import Instance, Target

ImageMessage: TypeAlias = Image | CompressedImage


def to_rgb(message: ImageMessage, encoding: str = "") -> geometry.Image:
    if isinstance(message, CompressedImage):
        return decode_compressed(message)
    return decode_raw(message, encoding)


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


def mask_message(result: orvos_core.Result, header: Header) -> Image:
    return image_message(result.mask.view(np.uint8) * np.uint8(255), header)


def target_message(result: orvos_core.Result, header: Header) -> Target:
    return Target(
        header=header,
        query=result.query,
        present=result.present,
        score=result.score,
        state=result.state.value,
        reason=result.reason,
        source=result.source.value,
        reasoned_age=result.reasoned_age,
        tracked_age=result.tracked_age,
        instances=[_instance_message(instance) for instance in result.instances],
    )


def _instance_message(instance: orvos_core.Instance) -> Instance:
    x0, y0, x1, y1 = map(int, instance.box)
    return Instance(
        id=instance.id,
        score=instance.score,
        box=RegionOfInterest(x_offset=x0, y_offset=y0, width=x1 - x0, height=y1 - y0),
        centroid=Point(x=instance.centroid[0], y=instance.centroid[1]),
        area=instance.area,
    )
