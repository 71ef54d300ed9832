"""The node's health, on /diagnostics: a status for each camera and query."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from orvos_core import Result, State
from orvos_core.config.queries import printable
from orvos_ros.camera_feed import CameraFeed
from orvos_ros.names import topic
from orvos_ros.subscription import steady_timer

_PERIOD_S = 1.0
_RATES = {
    "received": "input_hz",
    "published": "output_hz",
    "reasoned": "reasoner_hz",
    "tracked": "tracker_hz",
}


class Diagnostics:
    def __init__(self, node: Node, feeds: Iterable[CameraFeed], facts: Mapping[str, str]) -> None:
        self._node = node
        self._streams = [(feed, name) for feed in feeds for name in feed.lanes]
        self._facts = facts
        self.failure = ""
        """Why the node is about to exit."""
        self._before = {stream: _totals(*stream) for stream in self._streams}
        self._before_s = time.monotonic()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._timer = steady_timer(node, _PERIOD_S, self.publish)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._node.destroy_publisher(self._publisher)

    def publish(self) -> None:
        before_s, self._before_s = self._before_s, time.monotonic()
        period_s = self._before_s - before_s
        report = DiagnosticArray(status=[self._status(*s, period_s) for s in self._streams])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _status(self, feed: CameraFeed, name: str, period_s: float) -> DiagnosticStatus:
        totals = _totals(feed, name)
        new, self._before[feed, name] = totals - self._before[feed, name], totals
        values = {rate: f"{new[count] / period_s:.2f}" for count, rate in _RATES.items()}
        values |= {f"{count}_frames": str(total) for count, total in totals.items()}
        values["rewinds"] = str(feed.rig.camera.counts.rewinds)
        if result := feed.outputs[name].latest:
            values |= {
                "state": result.state.value,
                "reasoned_age_s": f"{result.reasoned_age:.2f}",
                "tracked_age_s": f"{result.tracked_age:.2f}",
            }
        level, message = self._health(feed, result, new)
        return DiagnosticStatus(
            level=level,
            name=topic(self._node.get_fully_qualified_name(), feed.name, name),
            message=printable(message),
            hardware_id=feed.images.topic,
            values=[KeyValue(key=k, value=v) for k, v in {**values, **self._facts}.items()],
        )

    def _health(
        self, feed: CameraFeed, result: Result | None, new: Mapping[str, int]
    ) -> tuple[bytes, str]:
        if error := self.failure or (result and result.state is State.ERROR and result.reason):
            return DiagnosticStatus.ERROR, error
        warning = (
            next(filter(None, feed.complaints()), "")
            or feed.self_mask.complaint()
            or (result.problem if result else "")
            or (f"bad images are being skipped: {feed.pipeline.flaw}" if new["bad"] else "")
            or ("images are being dropped" if new["dropped"] else "")
            or ("the camera repeats its last stamp" if new["repeated_stamp"] else "")
            or ("the camera repeats its last image under new stamps" if new["repeated"] else "")
        )
        return (DiagnosticStatus.WARN, warning) if warning else (DiagnosticStatus.OK, "running")


def _totals(feed: CameraFeed, name: str) -> Counter[str]:
    faults = feed.rig.camera.counts
    repeats = {"repeated": faults.repeated_images, "repeated_stamp": faults.repeated_stamps}
    return Counter(vars(feed.pipeline.traffic) | vars(feed.lanes[name].stream.counts) | repeats)
