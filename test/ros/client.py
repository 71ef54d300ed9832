"""A camera, an operator and a consumer of the node, in one."""

import itertools
from collections import defaultdict
from pathlib import Path

import numpy as np
from ament_index_python import get_package_prefix
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import Log
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Header, String

from orvos_ros.conversions import image_message
from orvos_ros.msg import Target
from test.fakes import wait_for

LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def command(executable, namespace="/", **parameters):
    path = Path(get_package_prefix("orvos_ros"), "lib", "orvos_ros", executable)
    settings = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
    return [path, "--ros-args", "-r", f"__ns:={namespace}", *settings]


def header(seconds):
    return Header(stamp=Time(sec=int(seconds), nanosec=round(seconds % 1 * 1e9)), frame_id="eye")


def pixels(message):
    return (
        np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, -1).squeeze()
    )


class Client(Node):
    def __init__(self, namespace):
        super().__init__("client", namespace=namespace)
        self.got = defaultdict(list)
        self.stamps = itertools.count(100, 1 / 32)
        self.outputs = [
            self.listen(kind, f"orvos/{name}")
            for kind, name in [(Image, "mask"), (Bool, "present"), (Target, "target")]
        ]
        self.listen(String, "orvos/active_query", LATCHED)
        self.listen(DiagnosticArray, "/diagnostics")
        self.listen(Log, "/rosout", LATCHED)
        self.query = self.create_publisher(String, "orvos/query", 10)

    def listen(self, kind, topic, qos=200):
        return self.create_subscription(kind, topic, self.got[topic.split("/")[-1]].append, qos)

    def connect(self, kind=Image, qos=100):
        """Become the camera, and wait until the node and this client hear each other."""
        self.camera = self.create_publisher(kind, "image", qos)
        wait_for(self.camera.get_subscription_count, 120)
        wait_for(lambda: all(self.count_publishers(s.topic_name) for s in self.outputs))
        self.status()

    def send(self, rgb, seconds=None):
        self.camera.publish(
            image_message(rgb, header(next(self.stamps) if seconds is None else seconds))
        )

    def exchange(self, rgb, seconds=None):
        """Send one frame and return its target and mask."""
        count = len(self.got["target"])
        self.send(rgb, seconds)
        wait_for(lambda: min(len(self.got[name]) for name in ("target", "mask", "present")) > count)
        return self.got["target"][count], pixels(self.got["mask"][count])

    def until(self, state, rgb):
        return wait_for(lambda: (pair := self.exchange(rgb))[0].state == state and pair)

    def ask(self, query):
        wait_for(self.query.get_subscription_count, 60)
        self.query.publish(String(data=query))
        wait_for(lambda: self.got["active_query"] and self.got["active_query"][-1].data == query)

    def call(self, kind, name, **fields):
        service = self.create_client(kind, f"orvos/{name}")
        assert service.wait_for_service(20)
        future = service.call_async(kind.Request(**fields))
        wait_for(future.done)
        return future.result()

    def status(self, timeout_s=20):
        """The node's next diagnostic status, with its values as a dictionary."""
        reports, name = self.got["diagnostics"], f"{self.get_namespace()}/orvos"
        reports.clear()
        status = wait_for(
            lambda: next((r.status[0] for r in reports if r.status[0].name == name), None),
            timeout_s,
        )
        return status, {pair.key: pair.value for pair in status.values}

    def logged(self, text):
        return wait_for(
            lambda: next((log.msg for log in self.got["rosout"] if text in log.msg), None)
        )
