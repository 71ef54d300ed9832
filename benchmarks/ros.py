"""Plays a video at 30 Hz to the node in another process, and reports how it kept up.

    scripts/with-ros python -m benchmarks.ros VIDEO QUERY [--size 640x480] [--model cpu]

A round trip runs from publishing an image to receiving its mask, so it has both transports in it.
"""

import json
import os
import signal
import subprocess
import threading
import time

import cv2
import numpy as np
import rclpy
import typer
from sensor_msgs.msg import Image

from harness.ros_client import Client, command, header
from orvos_core.video.sources import open_footage
from orvos_ros.conversions import image_message

RATE_HZ = 30
DEADLINE_S = 0.033


def play(client, images):
    """The seconds that each mask took to come back."""
    sent, trips = {}, []
    for masks_or_objects in (client.outputs.pop(0), client.outputs.pop()):
        client.destroy_subscription(masks_or_objects)
    client.create_subscription(
        Image,
        "orvos/mask",
        lambda mask: trips.append(time.monotonic() - sent[str(mask.header.stamp)]),
        10,
    )
    client.status(timeout_s=300)
    client.connect(qos=5)
    began = time.monotonic()
    for index, image in enumerate(images):
        time.sleep(max(began + index / RATE_HZ - time.monotonic(), 0))
        sent[str(image.header.stamp)] = time.monotonic()
        client.camera.publish(image)
    client.status()
    return trips


def main(video: str, query: str, size: str = "640x480", model: str = "cpu") -> None:
    width, height = map(int, size.split("x"))
    images = [
        image_message(cv2.resize(rgb, (width, height)), header(index / RATE_HZ))
        for index, (rgb, _) in enumerate(open_footage(video).frames)
    ]
    rclpy.init()
    client = Client(f"/benchmark_{os.getpid()}")
    threading.Thread(target=rclpy.spin, args=[client], daemon=True).start()
    arguments = command("segment_node", client.get_namespace(), model=model, query=query)
    with subprocess.Popen(arguments) as node:
        try:
            trips = play(client, images)
            _, health = client.status()
        finally:
            node.send_signal(signal.SIGINT)

    targets = client.got["target"][: len(trips)]
    first = next(i for i, target in enumerate(targets) if target.state != "SEARCHING")
    shown = [target for target in targets[first:] if target.present]
    received = int(health["received_frames"])
    figures = {
        "sent": len(images),
        "received": received,
        "masks_of_received": len(trips) / received,
        "within_33_ms_of_receipt": 1 - int(health["late_frames"]) / int(health["published_frames"]),
        "round_trips_within_33_ms": np.mean(np.array(trips) <= DEADLINE_S),
        "round_trip_p95_ms": 1000 * np.percentile(trips, 95),
        "first_answer_s": first / RATE_HZ,
        "present_after_it": len(shown) / len(targets[first:]),
    }
    for age in ("reasoned_age", "tracked_age"):
        ages = [getattr(target, age) for target in shown]
        figures |= {f"median_{age}_s": np.median(ages), f"max_{age}_s": max(ages)}
    print(json.dumps({name: round(float(value), 3) for name, value in figures.items()}), flush=True)
    os._exit(0)  # The spinning thread cannot be stopped.


if __name__ == "__main__":
    typer.run(main)
