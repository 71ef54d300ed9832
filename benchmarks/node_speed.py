"""The node's rows of `benchmarks.speed`. The node and its client share this process."""

import os
import threading
import time
from queue import SimpleQueue
from statistics import median

import rclpy
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image

from harness.fakes import wait_for
from harness.ros_client import LARGE_IMAGES, header
from orvos_core.tools.bench import QUERY
from orvos_ros.action import Find
from orvos_ros.conversions import image_message
from orvos_ros.segment_node import SegmentNode

TRIPS = 90


class Sender:
    def __init__(self, client, out, back):
        self._replies, self._sent = SimpleQueue(), 0
        client.create_subscription(Image, back, self._replies.put, 5)
        self._publisher = client.create_publisher(Image, out, 5)
        wait_for(lambda: self._publisher.get_subscription_count() and client.count_publishers(back))
        time.sleep(1)  # For the other end to hear of both.

    def trip_s(self, messages):
        """Of the next frame, to and fro through the clip, at 30 Hz at most."""
        self._sent += 1
        message = [*messages, *messages[::-1]][self._sent % (2 * len(messages))]
        message.header, began = header(time.monotonic()), time.perf_counter()
        self._publisher.publish(message)
        self._replies.get(timeout=30)
        time.sleep(max(1 / 30 - (trip_s := time.perf_counter() - began), 0))
        return trip_s


def rows(segmenter, clips):
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(LARGE_IMAGES)
    rclpy.init()
    namespace = f"/speed_{os.getpid()}"
    query = [Parameter("query", value=QUERY)]
    node = SegmentNode(lambda *_: segmenter, namespace=namespace, parameter_overrides=query)
    assert node.start()
    client, echo = (rclpy.create_node(name, namespace=namespace) for name in ("client", "echo"))
    pong = echo.create_publisher(Image, "pong", 5)
    echo.create_subscription(Image, "ping", pong.publish, 5)
    spinning = [(SingleThreadedExecutor(), one) for one in (node, client, echo)]
    for executor, one in spinning:
        executor.add_node(one)
        threading.Thread(target=executor.spin, daemon=True).start()
    bare, camera = Sender(client, "ping", "pong"), Sender(client, "image", "orvos/mask")
    finder = ActionClient(client, Find, "orvos/find")
    assert finder.wait_for_server(20)
    for label, frames in clips.items():
        messages = [image_message(rgb, header(0)) for rgb, _ in frames]
        began = time.perf_counter()
        segmenter.stream(QUERY).step(*frames[0])
        answer_s = time.perf_counter() - began
        floor_s, trip_s = (median(s.trip_s(messages) for _ in range(TRIPS)) for s in (bare, camera))
        yield f"node, image to mask, {label}", trip_s, floor_s
        began, sent = time.perf_counter(), finder.send_goal_async(Find.Goal(query=QUERY))
        wait_for(sent.done)
        found = sent.result().get_result_async()
        while not found.done():
            camera.trip_s(messages)
        yield f"find, against a first answer, {label}", time.perf_counter() - began, answer_s
        node.trigger_deactivate()
        node.trigger_activate()
        time.sleep(3)
    for executor, one in spinning:
        executor.shutdown()
        one.destroy_node()
    rclpy.shutdown()
