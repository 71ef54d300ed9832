"""Keeps what is slow to work out from a model alone, such as its compiled graph, between runs."""

import hashlib
import logging
import mmap
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from orvos_core.files import write_whole

VARIABLE = "ORVOS_CACHE"
MAX_BYTES = 3_000_000_000
_IN_USE_S = 3600
_OWN_NAME = re.compile(r"[\w-]+-[0-9a-f]{32}\.safetensors")
_log = logging.getLogger(__name__)


class Entry:
    """One tensor, named by the `repr` of all that it depends on. It never holds a user's data."""

    def __init__(self, kind: str, facts: object) -> None:
        shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
        folder = Path(os.environ.get(VARIABLE) or shared / "orvos").expanduser()
        digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
        self._path = folder / f"{kind}-{digest}.safetensors"

    def get(self, compute: Callable[[], Tensor]) -> Tensor:
        if (value := self.read()) is None:
            self.keep(value := compute())
        return value

    def read(self) -> Tensor | None:
        """None if its file is missing or cut short."""
        try:
            value = load_file(self._path)["value"]
        except (OSError, SafetensorError):
            return None
        with suppress(OSError):  # A robot's image may be read-only.
            os.utime(self._path)
        return value

    def mapped(self) -> "Mapped | None":
        return None if (value := self.read()) is None else Mapped(self._path, value.nbytes)

    def keep(self, value: Tensor) -> None:
        try:
            write_whole(self._path, save({"value": value.contiguous()}))
            _prune(self._path.parent)
        except OSError as error:
            _log.warning("every start will be slow: %s; set %s to a folder", error, VARIABLE)


class Mapped:
    """An entry's bytes, which the kernel reads from its file as they are touched."""

    def __init__(self, path: Path, size: int) -> None:
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        self.bytes = np.frombuffer(self._map, np.uint8)[-size:]

    def page_out(self) -> None:
        """Stop counting as resident what has been read."""
        self._map.madvise(mmap.MADV_DONTNEED)


def _prune(folder: Path) -> None:
    """Down to `MAX_BYTES`, the longest unused first. What a recent start has used stays."""
    entries = [path for path in folder.iterdir() if _OWN_NAME.fullmatch(path.name)]
    total = 0
    with suppress(FileNotFoundError):  # Another process is pruning too.
        for path in sorted(entries, key=lambda path: -path.stat().st_mtime):
            total += path.stat().st_size
            if total > MAX_BYTES and time.time() - path.stat().st_mtime > _IN_USE_S:
                path.unlink()
