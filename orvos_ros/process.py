"""Running one node as a process."""

import json
import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from orvos_core import OrvosError
from orvos_core.config.queries import printable, shortened
from orvos_core.types.errors import first_line

# Python runs signal handlers only between waits.
_WAIT_S = 0.2
_CLEAN_UP_S = 2.0
_LAST_WORDS_S = 1.0
_JSON_QUERY = re.compile(r"((?:[\w/]+:)?(?:\w+\.)?query:=)\s*(\{.*)", re.DOTALL)

failing = threading.Event()
"""Set once the process is to end with status 1."""


def run(make_node: Callable[[], Any]) -> int:
    """Spin until SIGINT or SIGTERM and return the exit status: 2 for a bad set-up."""
    try:
        arguments = list(map(_for_ros, sys.argv))
        # rclpy's own handlers would end the context while another thread is still publishing.
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except (OrvosError, RuntimeError) as error:  # The latter is for what ROS cannot parse.
        get_logger("orvos").error(first_line(error))
        return 2
    signals: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        """It does not raise: inside rclpy's C++, an exception turns into another."""
        signals.append(number)
        _exit_after(_CLEAN_UP_S, 0)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    node = None
    try:
        node = make_node()
        if not node.start():
            return 2
        executor = rclpy.get_global_executor()
        executor.add_node(node)
        while not signals:
            executor.spin_once(_WAIT_S)
        return 0
    except OrvosError as error:
        get_logger("orvos").error(str(error))
        return 2
    except Exception:
        failing.set()
        _exit_after(_CLEAN_UP_S, 1)
        raise
    finally:
        if node:
            node.destroy_node()
        rclpy.shutdown()


def _for_ros(argument: str) -> str:
    """ROS takes only UTF-8, and reads a parameter as YAML, where bare JSON is no string."""
    try:
        argument.encode()
    except UnicodeEncodeError:
        shown = shortened(printable(argument))
        raise OrvosError(f"the argument {shown!r} is not valid UTF-8") from None
    if match := _JSON_QUERY.fullmatch(argument):
        return match[1] + json.dumps(match[2], ensure_ascii=False)
    return argument


def give_up() -> None:
    """Exit with status 1, once the last messages have had time to leave."""
    failing.set()
    _exit_after(_LAST_WORDS_S, 1)


def _exit_after(seconds: float, status: int) -> None:
    """Whatever the other threads are doing: a network's pass cannot be cut short."""
    timer = threading.Timer(seconds, os._exit, [status])
    timer.daemon = True
    timer.start()
