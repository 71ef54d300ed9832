#!/usr/bin/env python3
"""Turns a command into two poses in the arm's frame: the object's, and its destination's.

    ros2 run orvos_ros pick.py "put the drill in the bowl" --ros-args -p arm_frame:=base_link

Give the node that frame as its target_frame. With a fixed_frame too, the destination may be out of
view, where it was last seen.
"""

import sys

import rclpy
from grasp_point import find
from rclpy.utilities import remove_ros_args

from orvos_core import OrvosError, parse
from orvos_ros.action import Find


def destination_of(command):
    """The query for the bowl of "put the drill in the bowl", in view or where it was last seen."""
    try:
        program = parse(command).destination_program
    except OrvosError as error:
        sys.exit(str(error))
    if not program:
        sys.exit("the command names no object as its destination")
    return program.model_copy(update={"last_seen": True}).model_dump_json(exclude_none=True)


def pose_of(node, query, arm_frame):
    found = find(node, query)
    if not found.has_pose:
        why = "it has no position" if found.outcome == Find.Result.FOUND else found.reason
        sys.exit(f"{query}: {found.outcome} {why}")
    if (frame := found.pose.header.frame_id) != arm_frame:
        sys.exit(f"poses are in {frame}; set the node's target_frame to {arm_frame}")
    return found.pose, found.age_s


if __name__ == "__main__":
    rclpy.init()
    node, command = rclpy.create_node("pick"), " ".join(remove_ros_args()[1:])
    arm_frame = node.declare_parameter("arm_frame", "base_link").value
    queries = {"object": command, "destination": destination_of(command)}
    poses = {name: pose_of(node, query, arm_frame) for name, query in queries.items()}
    for name, (pose, age_s) in poses.items():
        at = pose.pose.position
        print(f"{name} {arm_frame} {at.x:.3f} {at.y:.3f} {at.z:.3f} seen {age_s:.0f} s ago")
