"""One named query: its topic, its parameter, and a limit on how fast it changes."""

import time
from collections import deque
from collections.abc import Callable

from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from orvos_core import OrvosError
from orvos_core.config.queries import clean_query
from orvos_ros.names import query_parameter, topic

MAX_CHANGES_PER_S = 50
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LOG_PERIOD_S = 5.0


class QueryInput:
    def __init__(self, node: Node, name: str, on_change: Callable[[str, str], None]) -> None:
        """Its parameter must be declared."""
        self.parameter = query_parameter(name)
        self.text = clean_query(node.get_parameter(self.parameter).value)
        self._node, self._name, self._on_change = node, name, on_change
        self._changed_at: deque[float] = deque(maxlen=MAX_CHANGES_PER_S)
        self._held: str | None = None
        self._active = node.create_publisher(String, topic("~", name, "active_query"), _LATCHED)
        self._active.publish(String(data=self.text))
        self.topic: str = node.resolve_topic_name(topic("~", name, "query"))
        node.create_subscription(String, topic("~", name, "query"), self._on_message, 10)

    def check(self, text: str) -> str:
        """The text as a query, if it may be taken now."""
        if (query := clean_query(text)) != self.text and self._is_too_soon:
            raise OrvosError(f"a query can change at most {MAX_CHANGES_PER_S} times a second")
        return query

    def change(self, query: str) -> None:
        self._held = None
        if query != self.text:
            self.text = query
            self._changed_at.append(time.monotonic())
            self._on_change(self._name, query)
            self._active.publish(String(data=query))
            self._node.get_logger().info(f"{self.parameter}: {query!r}")

    def watch(self) -> None:
        """Call it often. Of messages that came too fast, the last one still counts."""
        if self._held is None or self._is_too_soon:
            return
        text, self._held = self._held, None
        if text != self._node.get_parameter(self.parameter).value:
            self._node.set_parameters_atomically([Parameter(self.parameter, value=text)])

    @property
    def _is_too_soon(self) -> bool:
        times = self._changed_at
        return len(times) == times.maxlen and time.monotonic() - times[0] < 1

    def _on_message(self, message: String) -> None:
        try:
            clean_query(message.data)
        except OrvosError as error:
            self._node.get_logger().error(
                f"query refused: {error}", throttle_duration_sec=_LOG_PERIOD_S
            )
            return
        if self._is_too_soon:
            self._node.get_logger().warning(
                f"over {MAX_CHANGES_PER_S} queries a second on {self.topic}: some are skipped",
                throttle_duration_sec=_LOG_PERIOD_S,
            )
        self._held = message.data
        self.watch()
