"""Running one node as a process."""

import signal
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from orvos_core import OrvosError

# Python runs signal handlers only between waits.
_WAIT_S = 0.2


def run(make_node: Callable[[], Any]) -> int:
    """Spin until SIGINT or SIGTERM and return the exit status: 2 for a bad set-up."""
    # rclpy's own handlers would end the context while another thread is still publishing.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    node = None
    try:
        node = make_node()
        if not node.start():
            return 2
        executor = rclpy.get_global_executor()
        executor.add_node(node)
        while True:
            executor.spin_once(_WAIT_S)
    except KeyboardInterrupt:
        return 0
    except OrvosError as error:
        get_logger("orvos").error(str(error))
        return 2
    finally:
        if node:
            node.destroy_node()
        rclpy.shutdown()


def _interrupt(number: int, frame: object) -> None:
    # Under ros2 launch one Ctrl-C arrives twice, and the second must not break the clean-up.
    signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
