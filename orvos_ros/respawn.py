"""A file that tells a respawned node what was last asked of the one before it."""

import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError
from rclpy.node import Node

from orvos_core.config.queries import Query
from orvos_core.files import write_whole
from orvos_ros.intent import Intent, Intents

STATE_DIR = "ORVOS_STATE_DIR"
"""A folder that lasts as long as one launch."""
_LOG_PERIOD_S = 5.0


class RespawnFile:
    """Without a launch's folder, a respawn can only be suspected: the same parent runs the same
    command after a crash. Then no query is taken up, neither the first nor the last."""

    def __init__(self, node: Node, first: Intents) -> None:
        self._logger, self._first = node.get_logger(), first.model_copy(deep=True)
        own = os.environ.get(STATE_DIR)
        self._is_of_launch = bool(own)
        identity = [node.get_fully_qualified_name(), first.model_dump_json()]
        identity += [] if own else [_parent(), *sys.argv]
        folder = own or os.path.expanduser(f"{os.environ.get('ROS_HOME') or '~/.ros'}/orvos")  # noqa: PTH111
        self._path = Path(folder, f"{hashlib.sha256(ascii(identity).encode()).hexdigest()}.json")

    def recall(self) -> Intents:
        """What the node should begin with."""
        if not os.path.exists(self._path):  # noqa: PTH110 (Path.exists can raise.)
            return self._first.model_copy(deep=True)
        why = f"{STATE_DIR} is not set"
        if self._is_of_launch:
            try:
                last = Intents.model_validate_json(self._path.read_bytes())
            except (OSError, ValidationError):
                last = None
            if last and last.queries.keys() == self._first.queries.keys():
                self._logger.warning("respawned: going on with the last query; any lock is lost")
                last.queries = {q: one.without_ids() for q, one in last.queries.items()}
                return last
            why = f"{self._path} cannot be read"
        self._logger.warning(
            f"respawned with no query: the last run's had changed or was locked, and {why}"
        )
        return Intents(queries={name: Intent(query=Query("")) for name in self._first.queries})

    def save(self, intents: Intents) -> None:
        try:
            if (intents if self._is_of_launch else Intents(queries=intents.queries)) == self._first:
                self._path.unlink(missing_ok=True)
            else:
                write_whole(self._path, intents.model_dump_json().encode())
        except OSError as error:
            with suppress(OSError):
                self._path.write_bytes(b"")  # Even a full disk can keep that something changed.
            self._logger.warning(
                f"a respawn will not know the last query: {error}",
                throttle_duration_sec=_LOG_PERIOD_S,
            )

    def end(self) -> None:
        """On a clean exit. A launch respawns even after that, so its file stays."""
        if not self._is_of_launch:
            with suppress(OSError):
                self._path.unlink()


def _parent() -> str:
    """Unlike its id, this is never another process's."""
    if os.isatty(0) and os.getpgrp() == os.getpid():
        return os.urandom(16).hex()  # A command that someone typed is no respawn.
    try:
        started = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[19]
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text()} {os.getppid()} {started}"
    except OSError:
        return str(os.getppid())
