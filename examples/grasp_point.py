#!/usr/bin/env python3
"""Asks `find` for one object, and prints a point inside it to grasp.

ros2 run orvos_ros grasp_point.py "the red cup"
"""

import math
import sys

import rclpy
from geometry_msgs.msg import PointStamped
from rclpy.action import ActionClient
from rclpy.utilities import remove_ros_args

from orvos_ros.action import Find

TIMEOUT_S = 30.0


def find(node, query):
    client = ActionClient(node, Find, "orvos/find")
    if not client.wait_for_server(TIMEOUT_S):
        sys.exit("the orvos node is not running")
    goal = wait(node, client.send_goal_async(Find.Goal(query=query, timeout_s=TIMEOUT_S)))
    return wait(node, goal.get_result_async()).result


def wait(node, future):
    rclpy.spin_until_future_complete(node, future, timeout_sec=2 * TIMEOUT_S)
    return future.result() or sys.exit("the orvos node has stopped answering")


def grasp_point(found):
    """Behind the surface that the camera sees, as if the object were as deep as it is narrow.

    Outside the optical frame, it is the centre of the object's box.
    """
    best, frame = found.target.instances[0], found.pose.header.frame_id
    if frame != found.target.header.frame_id and "optical" not in frame:
        return PointStamped(header=found.pose.header, point=best.box_pose.position)
    at, extent = best.position, best.extent
    scale = 1 + min(extent.x, extent.y) / 3 / math.hypot(at.x, at.y, at.z)
    grasp = PointStamped(header=found.pose.header)
    grasp.point.x, grasp.point.y, grasp.point.z = at.x * scale, at.y * scale, at.z * scale
    return grasp


if __name__ == "__main__":
    rclpy.init()
    found = find(rclpy.create_node("grasp_point"), " ".join(remove_ros_args()[1:]))
    if not (found.outcome == Find.Result.FOUND and found.has_pose):
        why = "it has no depth" if found.outcome == Find.Result.FOUND else found.reason
        sys.exit(f"{found.outcome} {why}".strip())
    grasp = grasp_point(found)
    print(f"{grasp.header.frame_id} {grasp.point.x:.3f} {grasp.point.y:.3f} {grasp.point.z:.3f}")
