"""The node's health, on /diagnostics."""

import time
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from orvos_core import State
from orvos_ros.image_input import ImageInput
from orvos_ros.pipeline import Pipeline

_PERIOD_S = 1.0
_RATES = {
    "received": "input_hz",
    "published": "output_hz",
    "reasoned": "reasoner_hz",
    "tracked": "tracker_hz",
}


class Diagnostics:
    def __init__(
        self, node: Node, pipeline: Pipeline, images: ImageInput, facts: Mapping[str, str]
    ) -> None:
        self._node = node
        self._pipeline = pipeline
        self._images = images
        self._facts = facts
        self._before, self._before_s = self._totals(), time.monotonic()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._timer = node.create_timer(
            _PERIOD_S, self._publish, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._node.destroy_publisher(self._publisher)

    def _totals(self) -> dict[str, int]:
        return vars(self._pipeline.traffic) | vars(self._pipeline.stream.counts)

    def _publish(self) -> None:
        if not self._pipeline.alive:
            raise RuntimeError("the image thread has died; its traceback is above")
        totals, now_s = self._totals(), time.monotonic()
        new = {name: total - self._before[name] for name, total in totals.items()}
        values = {
            rate: f"{new[name] / (now_s - self._before_s):.2f}" for name, rate in _RATES.items()
        }
        self._before, self._before_s = totals, now_s
        values |= {f"{name}_frames": str(total) for name, total in totals.items()}
        if result := self._pipeline.latest:
            values |= {
                "state": result.state.value,
                "reasoned_age_s": f"{result.reasoned_age:.2f}",
                "tracked_age_s": f"{result.tracked_age:.2f}",
            }
        level, message = self._health(new)
        status = DiagnosticStatus(
            level=level,
            name=self._node.get_fully_qualified_name(),
            message=message,
            hardware_id=self._images.topic,
            values=[
                KeyValue(key=key, value=value) for key, value in {**values, **self._facts}.items()
            ],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _health(self, new: Mapping[str, int]) -> tuple[bytes, str]:
        result = self._pipeline.latest
        if result and result.state is State.ERROR:
            return DiagnosticStatus.ERROR, result.reason
        warning = (
            self._images.complaint()
            or (result.reason if result else "")
            or ("bad images are being skipped" if new["bad"] else "")
            or ("images are being dropped" if new["dropped"] else "")
        )
        return (DiagnosticStatus.WARN, warning) if warning else (DiagnosticStatus.OK, "running")
