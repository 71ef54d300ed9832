"""Writing files that a crash cannot leave half done."""

import os
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """Afterwards `path` holds `data`, or, if the process dies, what it held before."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
