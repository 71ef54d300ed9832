"""Leaves the node running with real models, two cameras at 30 Hz, two queries and mishaps.

    scripts/with-ros python -m benchmarks.soak CLIPS_FOLDER [--minutes 30]

Every 300 s each camera has corrupt frames, a rewind, another size and a restart, and each query
changes twice. Every 100 s its targets are painted out of a still view, its lens is covered, and it
stalls for 5 s and comes back with the targets gone. A result is on nothing if it is PRESENT under
the cover, or where a target was painted out, later than 6 frames after that began. Painting smears
the colours round a hole into it, so those that the detectors took for a new object count apart.

Memory is the node's mean resident size over the last round against the second.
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

from harness.fakes import wait_for
from harness.ros_client import LARGE_IMAGES, LATCHED, command, header, pixels
from orvos_core.types.geometry import Box
from orvos_core.video.sources import open_footage
from orvos_ros.conversions import image_message, stamp_seconds
from orvos_ros.msg import Target

RATE_HZ, ROUND_S = 30, 300
CLIP_FRAMES = 300
SETTLE_S = 1.0
"""For a query to reach the node, and the frames before it to come back."""
SIZES = (640, 480), (848, 480)
QUERIES = {"grasp": ["the bottle", "the cup"], "avoid": ["the hand", "a giraffe"]}
MISHAP_ROUND_S, GRACE_FRAMES = 100, 6
MISHAPS = {
    range(10, 13): "still",
    range(13, 18): "removal",
    range(48, 52): "cover",
    range(68, 71): "still",
    range(71, 76): "silence",
    range(76, 80): "stall",
}
KINDS = "removal", "cover", "stall"


def box_of(region):
    x, y = region.x_offset, region.y_offset
    return Box(x, y, x + region.width, y + region.height)


def painted_out(rgb, boxes):
    hole = np.zeros(rgb.shape[:2], np.uint8)
    for box in boxes:
        hole[box.slices] = 255
    # At full size, inpainting would hold up the cameras.
    small = (cv2.resize(one, None, fx=0.125, fy=0.125) for one in (rgb, hole))
    fill = cv2.resize(cv2.inpaint(*small, 3, cv2.INPAINT_TELEA), hole.shape[::-1])
    return np.where(hole[..., None], fill, rgb)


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
        self.targets = {}
        """The boxes of each query's last result."""
        self.nothing = {}
        """By a frame's stamp: its mishap, and the boxes that hold nothing."""
        self.mishaps = Counter()
        self._played, self._mishap, self._frames_in = 0, None, 0
        self._held, self._empty = None, []

    def _picture(self, clip, mishap):
        """The clip waits during a mishap."""
        self._played += not mishap
        message = clip[self._played % len(clip)]
        if mishap != self._mishap:
            self._mishap, self._frames_in, self._held, self._empty = mishap, 0, None, []
            rgb, view = pixels(message), Box(0, 0, message.width, message.height)
            if mishap == "cover":
                dark = np.random.default_rng(0).integers(4, 10, rgb.shape, np.uint8)
                self._held, self._empty = image_message(dark, header(0)), [view]
            elif mishap in KINDS:
                boxes = itertools.chain(*self.targets.values())
                self._empty = [box.padded(12, 12).intersect(view) for box in boxes]
                self._held = image_message(painted_out(rgb, self._empty), header(0))
            self.mishaps[mishap] += bool(self._empty)
        self._frames_in += 1
        return self._held or message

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
        mishap = next((m for span, m in MISHAPS.items() if second % MISHAP_ROUND_S in span), None)
        if mishap == "silence":
            return
        message = self._picture(clip, mishap)
        message.header = header(1000 + index / RATE_HZ - self._rewound_s)
        message.header.frame_id = self.name
        if second % 10 == 5 and beat == 0:
            message = Image(
                header=message.header, height=480, width=640, step=1920, encoding="rgb8"
            )
        else:
            self.sizes[key(message.header)] = message.width, message.height
            if self._empty and self._frames_in > GRACE_FRAMES:
                self.nothing[key(message.header)] = mishap, self._empty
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
        self._real_ids = set()
        self.missed = set()
        """The mishaps with any result on nothing."""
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
        boxes = [box_of(instance.box) for instance in target.instances]
        if target.state != Target.STALE:  # What is withdrawn in a stall is still there.
            self._camera.targets[self._name] = boxes
        mishap, empty = self._camera.nothing.get(key(target.header), ("", ()))
        pairs = zip(target.instances, boxes, strict=True)
        ids = {one.id for one, box in pairs if any(box.share_inside(p) > 0.8 for p in empty)}
        if ids:
            self.missed.add((self._camera.name, *empty))
            self.counts[f"on_nothing_{mishap}" if ids & self._real_ids else "on_smear"] += 1
        elif not mishap:
            self._real_ids |= {one.id for one in target.instances}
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
    wait_for(lambda: all(asker.get_subscription_count() for asker in askers.values()))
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
        "present": counts["PRESENT"] / counts["masks"],
        "stale": counts["STALE"] / counts["masks"],
        **{f"{kind}s": sum(camera.mishaps[kind] for camera in cameras) for kind in KINDS},
        **{f"present_on_nothing_{kind}": counts[f"on_nothing_{kind}"] for kind in KINDS},
        "present_on_smear": counts["on_smear"],
        "mishaps_with_any": len(set().union(*(watcher.missed for watcher in watchers.values()))),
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
