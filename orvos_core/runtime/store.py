"""Keeps what is slow to work out from a model alone, such as its compiled graph, between runs."""

import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from orvos_core.files import write_whole

VARIABLE = "ORVOS_CACHE"
_log = logging.getLogger(__name__)


class Entry:
    """One tensor, named by the `repr` of all that it depends on. It never holds a user's data."""

    def __init__(self, kind: str, facts: object) -> None:
        shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
        folder = Path(os.environ.get(VARIABLE) or shared / "orvos").expanduser()
        digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
        self._path = folder / f"{kind}-{digest}.safetensors"

    def get(self, compute: Callable[[], Tensor]) -> Tensor:
        return self.keep(compute()) if (kept := self.read()) is None else kept

    def read(self) -> Tensor | None:
        """Mapped from its file. None if that is missing or cut short."""
        try:
            return load_file(self._path)["value"]
        except (OSError, SafetensorError):
            return None

    def keep(self, value: Tensor) -> Tensor:
        try:
            write_whole(self._path, save({"value": value.contiguous()}))
        except OSError as error:
            _log.warning("every start will be slow: %s; set %s to a folder", error, VARIABLE)
        return value if (kept := self.read()) is None else kept
