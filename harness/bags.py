"""Writes real bags with rosbags' writers."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from ruamel.yaml import YAML

KINDS = ("mcap", "sqlite3", "humble", "ros1")
EPOCH_S = 1_700_000_000


@dataclass
class Shot:
    pixels: np.ndarray
    """RGB, or what `encoding` says."""
    stamp_s: float
    encoding: str = "rgb8"
    """A raw encoding, or a CompressedImage format that names jpeg or png."""
    received_s: float | None = None
    """By default, the nth message of a topic is received at EPOCH_S + n / 10."""
    data: bytes | None = None
    """Replaces the image's bytes."""
    payload: bytes | None = None
    """Replaces the whole serialized message."""


def write_bag(path, kind, topics, compression=None):
    """Write `topics`, a dict of name to a list of Shots or (rgb, stamp_s), and return the path.

    `kind` is one of KINDS. A "ros1" bag is a file and gets the suffix .bag; the others are folders.
    `compression` is "file", "message" or "storage", or for "ros1" "bz2" or "lz4".
    """
    if kind == "ros1":
        path = path.with_suffix(".bag")
        store, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path)
        serialize = store.serialize_ros1
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        plugin = rosbag2.StoragePlugin["MCAP" if kind == "mcap" else "SQLITE3"]
        store = get_typestore(Stores.ROS2_HUMBLE)
        writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        serialize = store.serialize_cdr
        if compression:
            mode = rosbag2.CompressionMode[compression.upper()]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        records = []
        for topic, items in topics.items():
            shots = [item if isinstance(item, Shot) else Shot(*item) for item in items]
            messages = [_message(store.types, shot, kind) for shot in shots]
            msgtype = messages[0].__msgtype__ if messages else "sensor_msgs/msg/Image"
            connection = writer.add_connection(topic, msgtype, typestore=store)
            for n, (shot, message) in enumerate(zip(shots, messages, strict=True)):
                received_s = EPOCH_S + n / 10 if shot.received_s is None else shot.received_s
                payload = serialize(message, msgtype) if shot.payload is None else shot.payload
                records.append((connection, _ns(received_s), payload))
        for record in sorted(records, key=lambda record: record[1]):
            writer.write(*record)
    if kind == "humble":
        _make_humble(path)
    return path


def _ns(seconds):
    return round(seconds * 1e6) * 1000


def _message(types, shot, kind):
    stamp = types["builtin_interfaces/msg/Time"](*divmod(_ns(shot.stamp_s), 10**9))
    sequence = {"seq": 0} if kind == "ros1" else {}
    header = types["std_msgs/msg/Header"](stamp=stamp, frame_id="camera", **sequence)
    pixels = shot.pixels
    codec = next((name for name in ("jpeg", "png") if name in shot.encoding), None)
    if codec:
        pixels = cv2.imencode(f".{codec}", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1]
    data = np.frombuffer(pixels.tobytes() if shot.data is None else shot.data, np.uint8)
    if codec:
        return types["sensor_msgs/msg/CompressedImage"](header, shot.encoding, data)
    height, width = pixels.shape[:2]
    return types["sensor_msgs/msg/Image"](
        header, height, width, shot.encoding, 0, pixels[0].nbytes, data
    )


def _make_humble(path):
    """Take out the type definitions and hashes, which later releases added."""
    with closing(sqlite3.connect(next(path.glob("*.db3")))) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
            "ALTER TABLE topics DROP COLUMN type_description_hash;"
        )
    metadata = YAML().load(path / "metadata.yaml")
    information = metadata["rosbag2_bagfile_information"]
    information["version"] = 5
    for topic in information["topics_with_message_count"]:
        del topic["topic_metadata"]["type_description_hash"]
    YAML().dump(metadata, path / "metadata.yaml")
