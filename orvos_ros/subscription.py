"""A subscription that takes its type and reliability from whoever publishes the topic."""

from collections.abc import Callable, Mapping
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

_POLL_S = 0.2


class Subscription:
    """Reliable where the publishers allow it, since best effort loses many large images."""

    def __init__(
        self,
        node: Node,
        name: str,
        types: Mapping[str, type],
        queue_size: int,
        receive: Callable[[Any], None],
        may_be_latched: bool = False,
    ) -> None:
        """With `may_be_latched` it also gets what latched publishers sent before it began."""
        self._node, self._name, self._types = node, name, types
        self.topic: str = node.resolve_topic_name(name)
        self._queue_size = queue_size
        self._receive, self._may_be_latched = receive, may_be_latched
        self.is_latched = False
        self._subscription: Any = None
        self._subscribed_as: tuple[str, ReliabilityPolicy, DurabilityPolicy] | None = None
        self._timer = steady_timer(node, _POLL_S, self._poll)

    @property
    def has_publisher(self) -> bool:
        """Whether it ever had one of a type that it reads."""
        return self._subscribed_as is not None

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._unsubscribe()

    def _poll(self) -> None:
        found = self._node.get_publishers_info_by_topic(self._name)
        if usable := [info for info in found if info.topic_type in self._types]:
            reliable = all(i.qos_profile.reliability == ReliabilityPolicy.RELIABLE for i in usable)
            reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            latched = DurabilityPolicy.TRANSIENT_LOCAL
            self.is_latched = self._may_be_latched and all(
                info.qos_profile.durability == latched for info in usable
            )
            durability = latched if self.is_latched else DurabilityPolicy.VOLATILE
            self._subscribe(min(info.topic_type for info in usable), reliability, durability)

    def _subscribe(
        self, type_name: str, reliability: ReliabilityPolicy, durability: DurabilityPolicy
    ) -> None:
        if self._subscribed_as != (type_name, reliability, durability):
            self._unsubscribe()
            qos = QoSProfile(depth=self._queue_size, reliability=reliability, durability=durability)
            self._subscription = self._node.create_subscription(
                self._types[type_name], self._name, self._receive, qos
            )
            self._subscribed_as = type_name, reliability, durability
            self._node.get_logger().info(
                f"reading {self.topic} as {type_name}, {reliability.name.lower()}"
            )

    def _unsubscribe(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._subscribed_as = None


def steady_timer(node: Node, period_s: float, callback: Callable[[], None]) -> Any:
    """It runs even when simulated time does not."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))
