"""Writes results as a ROS 2 bag of standard message types."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from orvos_core.types.result import Result
from orvos_core.video.bags import Origin


class ResultBag:
    """Each message is logged when its image was, so the two bags play together."""

    def __init__(self, path: Path, as_sqlite: bool) -> None:
        """Humble reads mcap only with a plugin, so the input's storage format is the safe one."""
        self._store = get_typestore(Stores.ROS2_HUMBLE)
        plugin = StoragePlugin.SQLITE3 if as_sqlite else StoragePlugin.MCAP
        self._writer = Writer(path, version=8, storage_plugin=plugin)
        mode = CompressionMode.MESSAGE if as_sqlite else CompressionMode.STORAGE
        self._writer.set_compression(mode, CompressionFormat.ZSTD)
        self._writer.open()
        self._topics: dict[str, Connection] = {}

    def write(self, results: Sequence[Result], origin: Origin) -> None:
        types = self._store.types
        stamp = types["builtin_interfaces/msg/Time"](*divmod(origin.stamp_ns, 10**9))
        header = types["std_msgs/msg/Header"](stamp, origin.frame_id)
        for number, result in enumerate(results):
            prefix = f"/orvos/q{number}" if len(results) > 1 else "/orvos"
            height, width = result.shape
            pixels = result.mask.view(np.uint8).ravel() * np.uint8(255)
            messages = {
                "mask": types["sensor_msgs/msg/Image"](
                    header, height, width, "mono8", 0, width, pixels
                ),
                "present": types["std_msgs/msg/Bool"](result.present),
            }
            if f"{prefix}/mask" not in self._topics:
                messages = {"active_query": types["std_msgs/msg/String"](result.query)} | messages
            for name, message in messages.items():
                self._put(f"{prefix}/{name}", message, origin.received_ns)

    def close(self) -> None:
        self._writer.close()

    def _put(self, topic: str, message: Any, time_ns: int) -> None:
        kind = message.__msgtype__
        if topic not in self._topics:
            self._topics[topic] = self._writer.add_connection(topic, kind, typestore=self._store)
        self._writer.write(self._topics[topic], time_ns, self._store.serialize_cdr(message, kind))
