"""Where the robot's own body is in a camera's view: from a file, or from a topic."""

import time
from collections.abc import Callable
from pathlib import Path

from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name

from orvos_core import BadFrameError, OrvosError
from orvos_core.datasets.masks import read_mask
from orvos_core.types.geometry import Mask
from orvos_ros.conversions import IMAGE_TYPES, ImageMessage, to_mask
from orvos_ros.subscription import Subscription

_GRACE_S = 3.0
_REPEAT_WARNING_S = 15.0


def load_self_mask(node: Node, parameter: str) -> Mask | str:
    """A file's mask, or a topic's name, or nothing. A topic's name never has a dot."""
    value: str = node.get_parameter(parameter).value
    try:
        if "." in value:
            return read_mask(Path(value).expanduser())
        if value:
            validate_topic_name(value)
    except OrvosError as error:
        raise OrvosError(f"parameter {parameter}: {error}") from error
    except InvalidTopicNameException:
        raise OrvosError(
            f"parameter {parameter}: {value!r} is neither an image file nor a topic's name"
        ) from None
    return value


class SelfMaskInput:
    def __init__(self, node: Node, source: Mask | str, timeout_s: Callable[[], float]) -> None:
        self._logger, self._timeout_s = node.get_logger(), timeout_s
        self._mask = None if isinstance(source, str) else source
        self._message: ImageMessage | None = None
        self._decoded: ImageMessage | None = None
        self._flaw = ""
        self._heard_at = time.monotonic()
        self._warn_at = self._heard_at + _GRACE_S
        self._subscription = (
            Subscription(node, source, IMAGE_TYPES, 1, self._on_mask, may_be_latched=True)
            if isinstance(source, str) and source
            else None
        )

    def mask(self) -> Mask | None:
        """The newest good one. It decodes on the thread that asks."""
        if (message := self._message) is not self._decoded:
            self._decoded = message
            try:
                self._mask, self._flaw = to_mask(message), ""
            except BadFrameError as error:
                self._flaw = str(error)
        return self._mask

    def complaint(self) -> str:
        """Why the body's place is not known. Empty if it is, or if no mask was asked for."""
        if not (source := self._subscription):
            return ""
        if self._flaw:
            why = f"the self mask on {source.topic} is bad ({self._flaw})"
        elif self._message is None:
            why = f"no self mask has come on {source.topic}"
        elif not source.is_latched and time.monotonic() - self._heard_at > self._timeout_s():
            why = f"the self mask on {source.topic} has stopped"
        else:
            return ""
        return f"{why}, so no target can be told from the robot's body"

    def warn(self) -> None:
        if time.monotonic() >= self._warn_at and (complaint := self.complaint()):
            self._warn_at = time.monotonic() + _REPEAT_WARNING_S
            self._logger.warning(complaint)

    def close(self) -> None:
        if self._subscription:
            self._subscription.close()

    def _on_mask(self, message: ImageMessage) -> None:
        self._message, self._heard_at = message, time.monotonic()
