"""Leaves the node running with real models, two cameras at 30 Hz, two queries and mishaps.

    scripts/with-ros python -m benchmarks.soak CLIPS_FOLDER [--minutes 30]

Every 300 s each camera has corrupt frames, a rewind, another size and a restart, and each query
changes twice. Memory is the node's mean resident size over the last round against the second.
"""

import itertools
import json
import math
import os
import signal
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
import rclpy
import typer
from sensor_msgs.msg import Image
from std_msgs.msg import String

from orvos_core.video.sources import open_footage
from orvos_ros.conversions import image_message, stamp_seconds
from orvos_ros.msg import Target
from test.fakes import wait_for
from test.ros.client import LARGE_IMAGES, LATCHED, command, header

RATE_HZ, ROUND_S = 30, 300
CLIP_FRAMES = 300
SETTLE_S = 1.0
"""For a query to reach the node, and the frames before it to come back."""
SIZES = (640, 480), (848, 480)
QUERIES = {"grasp": ["the bottle", "the cup"], "avoid": ["the hand", "a giraffe"]}


class Camera:
    def __init__(self, client, name, video, offset_s):
        self._client, self.name, self._offset_s = client, name, offset_s
        frames = [rgb for rgb, _ in itertools.islice(open_footage(str(video)).frames, CLIP_FRAMES)]
        clips = [
            [image_message(cv2.resize(rgb, size), header(0)) for rgb in frames] for size in SIZES
        ]
        self._clips = [clip + clip[::-1] for clip in clips]
        self._publisher, self._rewound_s = None, 0
        self.sizes = {}
        """Of each good frame, by its stamp. No stamp is used twice."""

    def tick(self, index):
        second, beat = divmod(index + RATE_HZ * self._offset_s, RATE_HZ)
        second %= ROUND_S
        if 230 <= second < 234:
            if self._publisher:
                self._client.destroy_publisher(self._publisher)
            self._publisher = None
            return
        self._publisher = self._publisher or self._client.create_publisher(
            Image, f"{self.name}/image", 5
        )
        self._rewound_s += 10.001 * ((second, beat) == (40, 0))
        clip = self._clips[90 <= second < 190]
        message = clip[index % len(clip)]
        message.header = header(1000 + index / RATE_HZ - self._rewound_s)
        message.header.frame_id = self.name
        if second % 10 == 5 and beat == 0:
            message = Image(
                header=message.header, height=480, width=640, step=1920, encoding="rgb8"
            )
        else:
            self.sizes[key(message.header)] = message.width, message.height
        self._publisher.publish(message)


def key(header):
    return header.frame_id, header.stamp.sec, header.stamp.nanosec


def taken(subscription):
    """With no executor, which would take a fifth of a core from the node."""
    while pair := subscription.handle.take_message(subscription.msg_type, False):
        yield pair[0]


class Watcher:
    """Checks all that comes out of one stream."""

    def __init__(self, client, camera, name, asked):
        self._camera, self._name, self._asked = camera, name, asked
        self.counts, self.longest_wait_s = Counter(), 0
        self._answered_at, self._answered_stamp_s = time.monotonic(), 0
        self._masks, self._targets = (
            client.create_subscription(kind, f"orvos/{camera.name}/{name}/{topic}", print, 30)
            for kind, topic in ((Image, "mask"), (Target, "target"))
        )

    def check(self):
        for mask in taken(self._masks):
            size = mask.width, mask.height
            self.counts["masks"] += 1
            self.counts["wrong"] += self._camera.sizes.get(key(mask.header)) != size
        for target in taken(self._targets):
            self._check_target(target)
        self.longest_wait_s = max(self.longest_wait_s, time.monotonic() - self._answered_at)

    def _check_target(self, target):
        now_s, (before, changed_at, query) = time.monotonic(), self._asked[self._name]
        allowed = (query, before) if now_s - changed_at < SETTLE_S else (query,)
        self.counts["wrong"] += (
            target.query not in allowed or key(target.header) not in self._camera.sizes
        )
        self.counts[target.state] += 1
        stamp_s = stamp_seconds(target.header) - target.reasoned_age
        if math.isfinite(stamp_s) and abs(stamp_s - self._answered_stamp_s) > 0.5 / RATE_HZ:
            self._answered_at, self._answered_stamp_s = now_s, stamp_s
            self.counts["answers"] += 1


def resident_mb(process):
    """All of it, and the part that is not mapped files, which the kernel may drop at any time."""
    _, resident, mapped = map(int, Path(f"/proc/{process.pid}/statm").read_text().split()[:3])
    return np.multiply([resident, resident - mapped], 4096 / 1e6)


def soak(client, node, clips, seconds):
    videos = sorted(clips.glob("*bottle*")) + sorted(clips.glob("*cups*"))
    cameras = [Camera(client, *one) for one in zip(("head", "wrist"), videos, (0, 15), strict=True)]
    wait_for(lambda: client.count_publishers("/diagnostics"), 600)
    asked = dict.fromkeys(QUERIES, ("", 0, ""))
    watchers = {f"{c.name}/{q}": Watcher(client, c, q, asked) for c in cameras for q in QUERIES}
    askers = {q: client.create_publisher(String, f"orvos/{q}/query", LATCHED) for q in QUERIES}
    memory, began = defaultdict(list), time.monotonic()
    for index in range(seconds * RATE_HZ):
        time.sleep(max(began + index / RATE_HZ - time.monotonic(), 0))
        for camera in cameras:
            camera.tick(index)
        for watcher in watchers.values():
            watcher.check()
        second, beat = divmod(index, RATE_HZ)
        if beat:
            continue
        assert node.poll() is None, f"the node died after {second} s"
        for shift_s, (name, texts) in zip((0, 25), QUERIES.items(), strict=True):
            if (text := texts[(second + shift_s) * 2 // ROUND_S % 2]) != asked[name][2]:
                asked[name] = asked[name][2], time.monotonic(), text
                askers[name].publish(String(data=text))
        memory[second // ROUND_S].append(resident_mb(node))
        if second % 60 == 59:
            minute = np.mean(memory[second // ROUND_S][-60:], axis=0)
            print(f"{second + 1} s: {minute.round()} MB", flush=True)

    for name, watcher in watchers.items():
        print(name, dict(watcher.counts), f"longest wait {watcher.longest_wait_s:.1f} s")
    counts = sum((watcher.counts for watcher in watchers.values()), Counter())
    rounds = [np.mean(sizes, axis=0) for sizes in memory.values()]
    growth = rounds[-1] / rounds[:2][-1]
    return {
        "masks_of_frames": counts["masks"] / len(QUERIES) / sum(len(c.sizes) for c in cameras),
        "wrong_query_or_header": counts["wrong"],
        "searching": counts["SEARCHING"] / counts["masks"],
        "errors": counts["ERROR"],
        "fewest_answers": min(watcher.counts["answers"] for watcher in watchers.values()),
        "longest_wait_s": max(watcher.longest_wait_s for watcher in watchers.values()),
        "resident_mb": rounds[-1][0],
        "resident_late_over_early": growth[0],
        "unmapped_late_over_early": growth[1],
    }


def main(clips: Path, minutes: float = 30, model: str = "cpu") -> None:
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(LARGE_IMAGES)
    rclpy.init()
    client = rclpy.create_node("client", namespace=f"/soak_{os.getpid()}")
    names = {"cameras": "[head,wrist]", "queries": f"[{','.join(QUERIES)}]"}
    with subprocess.Popen(
        command("segment_node", client.get_namespace(), model=model, **names)
    ) as node:
        try:
            figures = soak(client, node, clips, round(60 * minutes))
        finally:
            node.send_signal(signal.SIGINT)
            began = time.monotonic()
    figures |= {"exit_status": node.returncode, "exit_s": time.monotonic() - began}
    print(json.dumps({name: round(float(value), 3) for name, value in figures.items()}))


if __name__ == "__main__":
    typer.run(main)
