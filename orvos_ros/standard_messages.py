"""Results as the messages that other packages read: `vision_msgs`, markers and tf frames."""

from typing import Any

from geometry_msgs.msg import Point, Pose, Transform, TransformStamped, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from orvos_core import Instance, Result
from orvos_core.config.queries import shortened
from orvos_ros.conversions import box_pose, xyz

_BOX_COLOUR = ColorRGBA(r=0.0, g=0.9, b=0.47, a=0.4)
_TEXT_COLOUR = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_THINNEST_M, _TEXT_M = 0.005, 0.05


def detections_2d(result: Result) -> Any:
    from vision_msgs.msg import Detection2D, Detection2DArray

    detections = []
    for one in result.instances:
        found = Detection2D(
            header=result.header, id=str(one.id), results=[_hypothesis(one, result)]
        )
        box = found.bbox
        box.center.position.x, box.center.position.y = one.box.centre
        box.size_x, box.size_y = float(one.box.width), float(one.box.height)
        detections.append(found)
    return Detection2DArray(header=result.header, detections=detections)


def detections_3d(result: Result, header: Header) -> Any:
    from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray

    detections = []
    for one in result.instances:
        if surface := one.surface:
            box, hypothesis = surface.oriented_box, _hypothesis(one, result)
            hypothesis.pose.pose.position = xyz(Point, surface.position)
            bbox = BoundingBox3D(center=box_pose(box), size=xyz(Vector3, box.size))
            detections.append(
                Detection3D(header=header, id=str(one.id), results=[hypothesis], bbox=bbox)
            )
    return Detection3DArray(header=header, detections=detections)


def markers(result: Result, header: Header) -> MarkerArray:
    """A box and a label for each instance that has a place, instead of the last ones."""
    shown = [Marker(header=header, action=Marker.DELETEALL)]
    for number, one in enumerate(result.instances):
        if not (box := one.oriented_box):
            continue
        solid = Marker(header=header, ns="box", id=number, type=Marker.CUBE, color=_BOX_COLOUR)
        solid.pose = box_pose(box)
        solid.scale = xyz(Vector3, [max(side, _THINNEST_M) for side in box.size])
        label = Marker(header=header, ns="label", id=number, type=Marker.TEXT_VIEW_FACING)
        label.pose, label.color = Pose(position=solid.pose.position), _TEXT_COLOUR
        label.scale.z, label.text = _TEXT_M, f"{_name(one, result)} {one.id}"
        shown += [solid, label]
    return MarkerArray(markers=shown)


def tf_frames(result: Result, header: Header, prefix: str) -> list[TransformStamped]:
    """One for each instance by its id, and one for the best under a name that never changes."""
    named = {f"object_{one.id}": one for one in result.instances} | {"target": result.instances[0]}
    return [
        TransformStamped(
            header=header,
            child_frame_id=f"{prefix}/{name}",
            transform=Transform(translation=xyz(Vector3, one.position)),
        )
        for name, one in named.items()
        if one.position
    ]


def _hypothesis(one: Instance, result: Result) -> Any:
    from vision_msgs.msg import ObjectHypothesis, ObjectHypothesisWithPose

    hypothesis = ObjectHypothesis(class_id=_name(one, result), score=float(one.score))
    return ObjectHypothesisWithPose(hypothesis=hypothesis)


def _name(one: Instance, result: Result) -> str:
    return one.label or shortened(result.reading or result.query)
