"""The images of one topic in a ROS 2 or ROS 1 bag."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_typestore

from orvos_core.types.errors import BadFrameError, OrvosError, first_line
from orvos_core.types.geometry import Image
from orvos_core.video.image_file import IMAGE_SUFFIXES
from orvos_core.video.levels import Levels
from orvos_core.video.messages import decode_compressed, decode_raw
from orvos_core.video.reading import ReadLog, fingerprint

_log = logging.getLogger(__name__)

_METADATA = "metadata.yaml"
_STORAGE_SUFFIXES = {".mcap", ".db3"}
_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_NS_PER_S = 10**9
_Reader: TypeAlias = rosbag1.Reader | rosbag2.Reader
_typestore = cache(get_typestore)


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.name == _METADATA or _kind(path) in {".bag", *_STORAGE_SUFFIXES}
    suffixes = {entry.suffix.lower() for entry in path.iterdir()}
    signs = (path / _METADATA).is_file(), bool(suffixes & {".zstd", *_STORAGE_SUFFIXES})
    # Among images, either one alone is a stray file.
    return all(signs) if suffixes.intersection(IMAGE_SUFFIXES) else any(signs)


def _kind(path: Path) -> str:
    """ROS 1 names a bag .bag.active until it has closed it."""
    return Path(path.name.lower().removesuffix(".active")).suffix


class Origin(NamedTuple):
    """What a bag says of one image, to the nanosecond."""

    stamp_ns: int
    frame_id: str
    received_ns: int


class BagTopic:
    """Reads the topic through once, so that a damaged bag fails before any work is done."""

    def __init__(self, path: Path, topic: str | None = None, encoding: str = "") -> None:
        self._path = path.parent if path.name == _METADATA else path
        self._encoding = encoding
        with _opened(self._path) as reader:
            self._topic = _choose(reader, self._path, topic, encoding)
            stamps_ns, received_ns = self._survey(reader)
        self._stamped = any(stamps_ns) if len(stamps_ns) == 1 else len(set(stamps_ns)) > 1
        self.origin = Origin(0, "", 0)
        """Of the frame that `frames` last gave."""
        self.count = len(stamps_ns)
        self.fps = _rate(stamps_ns if self._stamped else received_ns)
        self.log = ReadLog(self._name)
        files = sorted(self._path.iterdir()) if self._path.is_dir() else [self._path]
        self.is_sqlite = any(".db3" in file.name.lower() for file in files)
        self.identity = f"{fingerprint(files)} {self._topic} {encoding}".strip()

    @property
    def _name(self) -> str:
        return self._path.resolve().name

    def frames(self) -> Iterator[tuple[Image, float]]:
        levels = Levels()
        with _opened(self._path) as reader:
            for number, (message, received_ns) in enumerate(_messages(reader, self._topic)):
                try:
                    rgb = _decode(message, self._encoding, levels)
                except BadFrameError as error:
                    place = f"message {number} of {self._topic} in {self._path}"
                    self.log.skip(self._name, f"{place}: {error}")
                    continue
                self.origin = Origin(_stamp_ns(message), message.header.frame_id, received_ns)
                yield rgb, (_stamp_ns(message) if self._stamped else received_ns) / _NS_PER_S

    def _survey(self, reader: _Reader) -> tuple[list[int], list[int]]:
        """The header stamps and receive times of a topic that has at least one usable frame."""
        stamps_ns, received_ns = [], []
        problem, found = "it has no messages", 0
        for message, time_ns in _messages(reader, self._topic):
            found += 1
            if message is not None:
                stamps_ns.append(_stamp_ns(message))
                received_ns.append(time_ns)
            if problem:
                try:
                    _decode(message, self._encoding, Levels())
                    problem = ""
                except BadFrameError as error:
                    problem = str(error)
        if problem:
            raise OrvosError(f"{self._path} has no usable frame on {self._topic}: {problem}")
        if found < (listed := reader.topics[self._topic].msgcount):
            _log.warning(
                "%s lists %d messages on %s but has %d", self._path, listed, self._topic, found
            )
        return stamps_ns, received_ns


@contextmanager
def _opened(path: Path) -> Iterator[_Reader]:
    if path.is_dir() and not (path / _METADATA).exists():
        raise OrvosError(
            f"{path} has no {_METADATA}; run `ros2 bag reindex` on it, or give one of its files"
        )
    try:
        with ExitStack() as stack:
            named = path
            if path.is_file() and path.suffix != _kind(path):  # The reader goes by the suffix.
                named = Path(stack.enter_context(TemporaryDirectory()), f"link{_kind(path)}")
                named.symlink_to(path.resolve())
            # AnyReader would also parse every other topic's type, and refuse the bag for one.
            is_ros1 = named.is_file() and _kind(named) == ".bag"
            yield stack.enter_context((rosbag1 if is_ros1 else rosbag2).Reader(named))
    except OrvosError:
        raise
    except Exception as error:  # Damage surfaces as whatever sqlite, zstd, lz4 or struct raises.
        is_ros1 = path.is_file() and _kind(path) == ".bag"
        remedy = f"; run `rosbag reindex {path}` and try again" if is_ros1 else ""
        raise OrvosError(
            f"{path} is not a readable bag, and may be truncated or damaged: "
            f"{first_line(error).rstrip('.')}{remedy}"
        ) from error


def _choose(reader: _Reader, path: Path, wanted: str | None, encoding: str) -> str:
    topics = sorted({connection.topic for connection in _images(reader)})
    if not topics:
        raise OrvosError(f"{path} has no image topics (sensor_msgs Image or CompressedImage)")
    for topic in topics:
        if wanted and topic.lstrip("/") == wanted.lstrip("/"):
            return topic
    flaws = {topic: _flaw(reader, topic) for topic in topics}
    colour = [topic for topic in topics if not flaws[topic]]
    if encoding and not colour:
        labelled = [topic for topic in topics if flaws[topic] == "depth"]
        colour = [topic for topic in labelled if "depth" not in topic.lower()] or labelled
    if wanted:
        problem = f"no image topic {wanted}"
    elif len(colour) == 1:
        return colour[0]
    elif colour:
        problem = "several colour image topics, so choose one with --topic"
    else:
        problem = "no colour image topic"
    listed = ", ".join(f"{topic} ({flaw})" if flaw else topic for topic, flaw in flaws.items())
    is_unclear = "depth" in flaws.values() and not (colour or encoding)
    remedy = "; give --encoding mono16 for grey pictures labelled 16UC1" if is_unclear else ""
    raise OrvosError(f"{path} has {problem}; its image topics are {listed}{remedy}")


def _flaw(reader: _Reader, topic: str) -> str:
    """Why a topic is not the camera to choose, or nothing."""
    flaw = "empty"
    for message, _ in _messages(reader, topic):
        if message is None:
            flaw = "unreadable"
            continue
        label = (message.format if hasattr(message, "format") else message.encoding).lower()
        depth = label.startswith(("16uc1", "32fc1")) or "compresseddepth" in label
        # Some drivers label their depth mono16, as thermal cameras do their pictures.
        return "depth" if depth or (label.startswith("mono16") and "depth" in topic) else ""
    return flaw


def _images(reader: _Reader) -> list[Connection]:
    return [connection for connection in reader.connections if connection.msgtype in _IMAGE_TYPES]


def _messages(reader: _Reader, topic: str) -> Iterator[tuple[Any, int]]:
    """Each message, or None for a corrupt one, with its receive time."""
    connections = [connection for connection in _images(reader) if connection.topic == topic]
    is_ros1 = isinstance(reader, rosbag1.Reader)
    store = _typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    deserialize = store.deserialize_ros1 if is_ros1 else store.deserialize_cdr
    for connection, received_ns, data in reader.messages(connections):
        message = None
        with suppress(Exception):  # A bad payload raises whatever its first wrong field does.
            message = deserialize(data, connection.msgtype)
        yield message, received_ns


def _decode(message: Any, encoding: str, levels: Levels) -> Image:
    if message is None:
        raise BadFrameError("the message is corrupt")
    decode = decode_compressed if hasattr(message, "format") else decode_raw
    return decode(message, encoding, levels)


def _stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec * _NS_PER_S + message.header.stamp.nanosec)


def _rate(times_ns: list[int]) -> float | None:
    """Frames a second, leaving out rewinds and pauses. A median would be fooled by bursts."""
    steps = np.diff(times_ns)
    steps = steps[steps > 0]
    if not steps.size:
        return None
    usual = steps[steps / 5 <= np.quantile(steps, 0.9, method="lower")]
    return float(_NS_PER_S / usual.mean())
