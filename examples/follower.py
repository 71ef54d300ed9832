#!/usr/bin/env python3
"""Follows the target at a distance, and stops when it is lost, tied, old or has no position.

    ros2 run orvos_ros follower.py --ros-args -p distance_m:=1.5

It assumes a camera that faces forward, and avoids nothing.
"""

import contextlib
import math
import signal
import time

import rclpy
from geometry_msgs.msg import Twist
from rclpy.node import Node

from orvos_ros.msg import Target

PERIOD_S = 0.05
MAX_SPEED_M_S, MAX_TURN_RAD_S = 0.4, 0.8


class Follower(Node):
    def __init__(self, **options):
        super().__init__("follower", **options)
        self.distance_m = self.declare_parameter("distance_m", 1.0).value
        self.max_age_s = self.declare_parameter("max_age_s", 2.0).value
        self.target, self.heard_at = Target(), -math.inf
        self.create_subscription(Target, "orvos/target", self.on_target, 1)
        self.wheels = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_timer(PERIOD_S, lambda: self.wheels.publish(self.command()))

    def on_target(self, target):
        self.target, self.heard_at = target, time.monotonic()

    def command(self):
        """All zeros unless there is one clear target with a recent position."""
        twist, target = Twist(), self.target
        age_s = target.tracked_age + time.monotonic() - self.heard_at
        is_clear = target.present and not any(rival.tied for rival in target.rivals)
        if is_clear and target.instances[0].has_position and age_s <= self.max_age_s:
            at = target.instances[0].position
            twist.linear.x = clip(math.hypot(at.x, at.z) - self.distance_m, MAX_SPEED_M_S)
            twist.angular.z = clip(math.atan2(-at.x, at.z), MAX_TURN_RAD_S)
        return twist


def clip(value, limit):
    return max(-limit, min(value, limit))


if __name__ == "__main__":
    # With rclpy's own handler, the context would end before the wheels could be stopped.
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    follower = Follower()
    with contextlib.suppress(KeyboardInterrupt):
        rclpy.spin(follower)
    follower.wheels.publish(Twist())
