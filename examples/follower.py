#!/usr/bin/env python3
"""Finds someone, locks on, and follows at a distance. It waits while they are out of sight.

    ros2 run orvos_ros follower.py --ros-args -p query:="the person in red" -p stamped:=true

With no query it follows the node's own target. It avoids nothing. Give the node the robot's base
as its target_frame, unless the camera faces forward.
"""

import contextlib
import math
import signal
import time

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.action import ActionClient
from rclpy.node import Node

from orvos_ros.action import Find
from orvos_ros.msg import Target

PERIOD_S, RETRY_S = 0.05, 1.0
MAX_SPEED_M_S, MAX_TURN_RAD_S = 0.4, 0.8


class Follower(Node):
    def __init__(self, **options):
        super().__init__("follower", **options)
        self.query = self.declare_parameter("query", "").value
        self.distance_m = self.declare_parameter("distance_m", 1.0).value
        self.max_age_s = self.declare_parameter("max_age_s", 2.0).value
        self.base_frame = self.declare_parameter("base_frame", "base_link").value
        self.stamped = self.declare_parameter("stamped", False).value
        self.target, self.heard_at, self.locked_id = Target(), -math.inf, None
        self.create_subscription(Target, "orvos/target", self.on_target, 1)
        self.wheels = self.create_publisher(TwistStamped if self.stamped else Twist, "cmd_vel", 1)
        self.create_timer(PERIOD_S, lambda: self.drive(self.command()))
        if self.query:
            self.finder = ActionClient(self, Find, "orvos/find")
            self.search = self.create_timer(RETRY_S, self.find)

    def find(self):
        """Until it has locked on. After a loss it does not look again: that may be someone else."""
        if self.finder.server_is_ready():
            self.search.cancel()
            sent = self.finder.send_goal_async(Find.Goal(query=self.query, lock=True))
            sent.add_done_callback(
                lambda _: sent.result().get_result_async().add_done_callback(self.on_found)
            )

    def on_found(self, future):
        found = future.result().result
        self.get_logger().info(f"{found.outcome} {found.reason}")
        if found.outcome == Find.Result.FOUND:
            self.locked_id = found.target.locked_id
        else:
            self.search.reset()

    def on_target(self, target):
        self.target, self.heard_at = target, time.monotonic()

    def command(self):
        """All zeros unless there is one clear target with a recent position."""
        twist, target = Twist(), self.target
        age_s = target.tracked_age + time.monotonic() - self.heard_at
        is_ours = not self.query or target.locked_id == self.locked_id
        is_clear = is_ours and target.present and not any(rival.tied for rival in target.rivals)
        if is_clear and age_s <= self.max_age_s and (place := self.place(target)):
            ahead, left = place
            twist.linear.x = clip(math.hypot(ahead, left) - self.distance_m, MAX_SPEED_M_S)
            twist.angular.z = clip(math.atan2(left, ahead), MAX_TURN_RAD_S)
        return twist

    def place(self, target):
        """Metres ahead and to the left."""
        at, frame = target.instances[0].position, target.position_frame
        if not target.instances[0].has_position:
            return None
        if frame == self.base_frame:
            return at.x, at.y
        if frame == target.header.frame_id or "optical" in frame:
            return at.z, -at.x
        self.get_logger().error(f"positions are in {frame}, not {self.base_frame}", once=True)
        return None

    def drive(self, twist):
        stamped = TwistStamped(twist=twist)
        stamped.header.stamp = self.get_clock().now().to_msg()
        stamped.header.frame_id = self.base_frame
        self.wheels.publish(stamped if self.stamped else twist)


def clip(value, limit):
    return max(-limit, min(value, limit))


if __name__ == "__main__":
    # With rclpy's own handler, the context would end before the wheels could be stopped.
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    follower = Follower()
    with contextlib.suppress(KeyboardInterrupt):
        rclpy.spin(follower)
    follower.drive(Twist())
