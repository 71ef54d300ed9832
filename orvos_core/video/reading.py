"""What the readers of videos, bags and folders share."""

import hashlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from orvos_core.types.geometry import Image

_log = logging.getLogger(__name__)

UNSTATED_FPS = 30.0

Stamped = tuple[Image, float]


class Skip(NamedTuple):
    file: str
    reason: str


@dataclass
class ReadLog:
    """A source keeps it up to date as its frames are taken."""

    file: str | None = None
    """Where the last frame came from."""
    page: int | None = None
    """Its place, from 0, in an image file that holds several."""
    skipped: list[Skip] = field(default_factory=list)
    missing: str = ""
    """After the last frame of a truncated or damaged video: how much is lost."""

    def skip(self, file: str, reason: str) -> None:
        _log.warning("skipped: %s", reason)
        self.skipped.append(Skip(file, reason))


def fingerprint(paths: Iterable[Path]) -> str:
    """Changes when one of the files is renamed or rewritten. It reads none of them."""
    facts = [(p.name, (stat := p.stat()).st_size, stat.st_mtime_ns) for p in paths if p.is_file()]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def silence_opencv() -> None:
    """Its decoders print their own complaints. In 4.11 the function is at the top level."""
    opencv: Any = getattr(cv2.utils, "logging", cv2)
    opencv.setLogLevel(0)
