"""A robot drives its RGB-D camera through a made room at 30 Hz, with the real node and models.

    python -m benchmarks.moving_camera [--seconds 30]    # with tf2_ros and vision_msgs

The node follows a still block, and then a moving one. Every output is subscribed but the cloud and
the overlays. Depth comes after each image, and the sender shares the cores.
"""

import json
import os
import signal
import subprocess
import time
from array import array
from collections import defaultdict

import numpy as np
import rclpy
import tf2_ros
import typer
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Bool
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from benchmarks.soak import taken
from harness.fakes import wait_for
from harness.room import Block, camera_at, view
from harness.ros_client import LARGE_IMAGES, command, header, transform, xyz
from orvos_ros.conversions import image_message, stamp_seconds
from orvos_ros.msg import Objects, Target

RATE_HZ, ROUND_FRAMES, SPEED_M_S, TURN_S = 30, 240, 0.2, 4
OUTPUTS = {
    Image: ["mask", "present_mask", "instance_mask"],
    Bool: ["present"],
    Target: ["target"],
    Objects: ["objects"],
    PoseStamped: ["pose"],
    MarkerArray: ["markers"],
    Detection2DArray: ["detections"],
    Detection3DArray: ["detections_3d"],
}


def shot(index):
    """The camera sways by 0.4 m and 16 degrees, and the green block goes to and fro."""
    angle, seconds = 2 * np.pi * index / ROUND_FRAMES, index / RATE_HZ
    pose = camera_at(0.2 * np.sin(angle), 0.15 * np.cos(angle), yaw_deg=8 * np.sin(angle))
    x = SPEED_M_S * (TURN_S / 2 - abs(seconds - TURN_S))
    blocks = Block((0, 1.2, 0.05), (0.1,) * 3, 30), Block((x, 1.8, 0.1), (0.2,) * 3, 20, "green")
    rgb, depth = view(pose, *blocks, zoom=2)
    millimetres = image_message((depth.metres * 1000).astype("<u2"), header(0))
    return pose, image_message(rgb, header(0)), millimetres, depth.intrinsics


def play(client, shots, seconds):
    got, tf = defaultdict(list), tf2_ros.TransformBroadcaster(client)
    heard = {
        name: client.create_subscription(kind, f"orvos/{name}", print, 30)
        for kind, names in OUTPUTS.items()
        for name in names
    }
    heard["health"] = client.create_subscription(DiagnosticArray, "/diagnostics", print, 30)
    inputs = [client.create_publisher(Image, name, 5) for name in ("image", "depth")]
    info = client.create_publisher(CameraInfo, "camera_info", 1)
    wait_for(lambda: all(one.get_subscription_count() for one in (*inputs, info)), 600)
    lens = CameraInfo(width=640, height=480, k=array("d", shots[0][3].matrix.ravel()))
    began = time.monotonic()
    for index in range(seconds * RATE_HZ):
        time.sleep(max(began + index / RATE_HZ - time.monotonic(), 0))
        (pose, *images, _), stamp_s = shots[index % ROUND_FRAMES], 800 + index / RATE_HZ
        tf.sendTransform(transform("odom", "eye", pose, stamp_s))
        info.publish(lens)
        for publisher, image in zip(inputs, images, strict=True):
            image.header = header(stamp_s)
            publisher.publish(image)
        for name, subscription in heard.items():
            got[name] += [m.header if name.endswith("mask") else m for m in taken(subscription)]
    return got


def figures(got):
    shown = [target for target in got["target"] if target.present]
    health = {pair.key: pair.value for pair in got["health"][-1].status[0].values}
    own = [target.instances[0] for target in shown]
    positions = np.array([xyz(one.position) for one in own if one.has_position])
    offsets_cm = 100 * np.linalg.norm(positions - np.median(positions, axis=0), axis=1)
    errors = [
        np.subtract(xyz(one.velocity), (SPEED_M_S * (1 if phase < TURN_S else -1), 0, 0))
        for target, one in zip(shown, own, strict=True)
        if one.has_velocity
        and (phase := stamp_seconds(target.header) % (2 * TURN_S)) % TURN_S > 0.6
    ]
    errors = np.linalg.norm(errors, axis=1) / SPEED_M_S
    common = {
        "present": len(shown) / len(got["target"]),
        "poses_of_present": len(got["pose"]) / len(shown),
        "masks_of_received": int(health["published_frames"]) / int(health["received_frames"]),
        "within_33_ms": 1 - int(health["late_frames"]) / int(health["published_frames"]),
    }
    still = {"offset_cm_median": np.median(offsets_cm), "offset_cm_max": offsets_cm.max()}
    still["within_2_cm"] = np.mean(offsets_cm < 2)
    moving = {"velocity_error_median": np.median(errors), "within_a_tenth": np.mean(errors < 0.1)}
    return common, {"red": still, "green": moving}


def main(seconds: int = 30) -> None:
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(LARGE_IMAGES)
    rclpy.init()
    shots = list(map(shot, range(ROUND_FRAMES)))
    for colour in ("red", "green"):
        client = rclpy.create_node("client", namespace=f"/{colour}_{os.getpid()}")
        values = {"model": "cpu", "query": f"the {colour} block", "fixed_frame": "odom"}
        with subprocess.Popen(command("segment_node", client.get_namespace(), **values)) as node:
            try:
                common, by_colour = figures(play(client, shots, seconds))
            finally:
                node.send_signal(signal.SIGINT)
        client.destroy_node()
        print(json.dumps({n: round(float(x), 3) for n, x in (common | by_colour[colour]).items()}))


if __name__ == "__main__":
    typer.run(main)
