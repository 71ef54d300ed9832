"""A camera, an operator and a consumer of the node, in one."""

import itertools
from array import array
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from ament_index_python import get_package_prefix
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import Log
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Bool, Header, String

from harness.ball import INTRINSICS
from harness.fakes import wait_for
from harness.room import camera_at, view
from orvos_ros.action import Find
from orvos_ros.conversions import image_message
from orvos_ros.msg import Objects, Target

LARGE_IMAGES = Path(__file__).parents[1] / "config/fastdds_large_images.xml"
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


def xyz(point):
    return [point.x, point.y, point.z]


class Client(Node):
    def __init__(self, namespace):
        super().__init__("client", namespace=namespace)
        self.got = defaultdict(list)
        self.stamps = itertools.count(100, 1 / 32)
        self.outputs = [
            self.listen(kind, f"orvos/{name}")
            for kind, name in [
                (Image, "mask"),
                (Bool, "present"),
                (Target, "target"),
                (Objects, "objects"),
            ]
        ]
        self.listen(String, "orvos/active_query", LATCHED)
        self.listen(DiagnosticArray, "/diagnostics")
        self.listen(Log, "/rosout", LATCHED)
        self.query = self.create_publisher(String, "orvos/query", 10)

    def listen(self, kind, topic, qos=200):
        return self.create_subscription(kind, topic, self.got[topic.split("/")[-1]].append, qos)

    def find(self, query, show, **fields):
        """`show` sends a frame, for as long as the goal runs."""
        finder = ActionClient(self, Find, "orvos/find")
        assert finder.wait_for_server(20)
        sent = finder.send_goal_async(Find.Goal(query=query, **fields))
        wait_for(sent.done)
        ended = sent.result().get_result_async()
        wait_for(lambda: show() and ended.done())
        return ended.result().result

    def connect(self, kind=Image, qos=100):
        """Become the camera, and wait until the node and this client hear each other."""
        self.camera = self.create_publisher(kind, "image", qos)
        wait_for(self.camera.get_subscription_count, 120)
        wait_for(lambda: all(self.count_publishers(s.topic_name) for s in self.outputs))
        self.status()

    def reactivate(self):
        self.destroy_publisher(self.camera)
        self.go("ACTIVATE")
        self.connect()

    def send(self, rgb, seconds=None):
        self.camera.publish(
            image_message(rgb, header(next(self.stamps) if seconds is None else seconds))
        )

    def exchange(self, rgb, seconds=None):
        """Send one frame and return its target and mask."""
        seconds = next(self.stamps) if seconds is None else seconds
        counts = {name: len(self.got[name]) for name in ("target", "mask")}
        self.send(rgb, seconds)

        def reply(name):
            return next(
                (m for m in self.got[name][counts[name] :] if m.header == header(seconds)), None
            )

        target, mask = (wait_for(partial(reply, name)) for name in counts)
        wait_for(lambda: len(self.got["present"]) >= len(self.got["target"]))
        return target, pixels(mask)

    def until(self, state, rgb):
        return wait_for(lambda: (pair := self.exchange(rgb))[0].state == state and pair)

    def objects(self, rgb):
        """Send frames until a new list has something in it."""
        lists = self.got["objects"]
        lists.clear()
        return wait_for(lambda: self.exchange(rgb) and lists and lists[-1].objects and lists[-1])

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

    def go(self, *transitions):
        for name in transitions:
            transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
            assert self.call(ChangeState, "change_state", transition=transition).success

    def set_parameter(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    def status(self, timeout_s=20, name="orvos"):
        """The node's next diagnostic status, with its values as a dictionary."""
        reports, name = self.got["diagnostics"], f"{self.get_namespace()}/{name}"
        reports.clear()
        status = wait_for(
            lambda: next((s for r in reports for s in r.status if s.name == name), None),
            timeout_s,
        )
        return status, {pair.key: pair.value for pair in status.values}

    def logged(self, text):
        return wait_for(
            lambda: next((log.msg for log in self.got["rosout"] if text in log.msg), None)
        )


class DepthCamera:
    """Makes the client an RGB-D camera with the made scene's intrinsics."""

    def __init__(self, client, kind=Image, **lens):
        self._client = client
        self.depth = client.create_publisher(kind, "depth", 10)
        info = client.create_publisher(CameraInfo, "camera_info", 1)
        fx, fy, cx, cy = INTRINSICS
        k = [fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0]
        message = CameraInfo(header=header(0), width=320, height=240, k=k, **lens)
        client.create_timer(0.05, lambda: info.publish(message))
        wait_for(lambda: self.depth.get_subscription_count() and info.get_subscription_count())
        client.connect()
        client.status()  # A whole second, for the intrinsics to arrive.

    def send(self, metres, header):
        height, width = metres.shape
        data = array("B", metres.astype("<f4").tobytes())
        self.depth.publish(
            Image(
                header=header,
                width=width,
                height=height,
                encoding="32FC1",
                step=4 * width,
                data=data,
            )
        )

    def show(self, rgb, depth):
        seconds = next(self._client.stamps)
        self.send(depth.metres, header(seconds))
        return self._client.exchange(rgb, seconds)


class Robot(DepthCamera):
    """Carries the camera through the made world on `base_link`, which has x ahead and z up."""

    def __init__(self, client):
        import tf2_ros

        self._tf = tf2_ros.TransformBroadcaster(client)
        self._static = tf2_ros.StaticTransformBroadcaster(client)
        self._mount = np.linalg.inv(base_at()) @ camera_at()
        self._static.sendTransform(transform("base_link", "optical", self._mount, 0))
        super().__init__(client)

    def look(self, *blocks, has_tf=True, seconds=None, **place):
        """One frame's target. The image names `eye`, which tf does not know."""
        base = base_at(**place)
        seconds = next(self._client.stamps) if seconds is None else seconds
        if has_tf:
            self._tf.sendTransform(transform("odom", "base_link", base, seconds))
        rgb, depth = view(base @ self._mount, *blocks)
        self.send(depth.metres, header(seconds))
        return self._client.exchange(rgb, seconds)[0]


def base_at(x=0.0, y=0.0, yaw_deg=0.0):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("z", 90 + yaw_deg, degrees=True).as_matrix()
    pose[:2, 3] = x, y
    return pose


def transform(parent, child, pose, seconds):
    message = TransformStamped(header=header(seconds), child_frame_id=child)
    message.header.frame_id, shift, turn = parent, Vector3(), Quaternion()
    shift.x, shift.y, shift.z = pose[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    message.transform.translation, message.transform.rotation = shift, turn
    return message
