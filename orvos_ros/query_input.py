"""One named query: its topic, its parameter, and a limit on how fast it changes."""

import time
from collections import deque
from collections.abc import Callable

from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from orvos_core import OrvosError
from orvos_core.config.queries import Query, clean_query, shortened
from orvos_ros.names import query_parameter, topic

MAX_CHANGES_PER_S = 50
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LOG_PERIOD_S = 5.0


class QueryInput:
    def __init__(
        self, node: Node, name: str, query: Query, on_change: Callable[[str, Query], None]
    ) -> None:
        """Its parameter must be declared, and is made to agree with `query`."""
        self.parameter, self.query = query_parameter(name), query
        self._node, self._name, self._on_change = node, name, on_change
        self._changed_at: deque[float] = deque(maxlen=MAX_CHANGES_PER_S)
        self._held: Query | None = None
        self._taking: Query | None = None
        """While the parameter is being set for it."""
        self._set_parameter(query)
        self._active = node.create_publisher(String, topic("~", name, "active_query"), _LATCHED)
        self._active.publish(String(data=self.query.text))
        self.topic: str = node.resolve_topic_name(topic("~", name, "query"))
        node.create_subscription(String, topic("~", name, "query"), self._on_message, 10)

    def check(self, text: str) -> Query:
        """The text as a query, if it may be taken now."""
        if self._taking:
            return self._taking
        query = Query(clean_query(text))
        if query != self.query and self._is_too_soon:
            raise OrvosError(f"a query can change at most {MAX_CHANGES_PER_S} times a second")
        return query

    def change(self, query: Query) -> None:
        self._held = None
        if query != self.query:
            self.query = query
            self._changed_at.append(time.monotonic())
            self._on_change(self._name, query)
            self._active.publish(String(data=query.text))
            if query.refusal:
                self._node.get_logger().error(f"{self.parameter} refused: {query.refusal}")
            else:
                self._node.get_logger().info(f"{self.parameter}: {shortened(query.text)!r}")

    def watch(self) -> None:
        """Call it often. Of messages that came too fast, the last one still counts."""
        if self._held is not None and not self._is_too_soon:
            self.take(self._held)

    def take(self, query: Query) -> None:
        """One that did not come as the parameter."""
        self._held = None
        if query != self.query:
            self._set_parameter(query)

    def _set_parameter(self, query: Query) -> None:
        # The parameter never holds a value that the node could not be started with.
        self._taking, text = query, "" if query.refusal else query.text
        self._node.set_parameters_atomically([Parameter(self.parameter, value=text)])
        self._taking = None

    @property
    def _is_too_soon(self) -> bool:
        times = self._changed_at
        return len(times) == times.maxlen and time.monotonic() - times[0] < 1

    def _on_message(self, message: String) -> None:
        if self._is_too_soon:
            self._node.get_logger().warning(
                f"over {MAX_CHANGES_PER_S} queries a second on {self.topic}: some are skipped",
                throttle_duration_sec=_LOG_PERIOD_S,
            )
        self._held = Query.received(message.data)
        self.watch()
