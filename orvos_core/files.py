"""Writing files that neither a crash nor a second run can leave half done."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor

from orvos_core.types.errors import OrvosError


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


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Makes `folder` if need be, and refuses it to every other run until the block ends.

    The lock is on the folder itself, so it adds no file and ends with the process. Folders that
    were made here go again if nothing was written to them.
    """
    if folder.exists() and not folder.is_dir():
        raise OrvosError(f"{folder} already exists and is not a folder; choose another --out")
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if not _lock(descriptor):
            raise OrvosError(
                f"another run is writing to {folder}; wait for it, or choose another --out"
            )
        try:
            yield
        finally:
            with suppress(OSError):
                for path in made:
                    path.rmdir()
    finally:
        os.close(descriptor)


def _lock(descriptor: int) -> bool:
    try:
        return lock_descriptor(descriptor, blocking=False)
    except OSError:  # A file system with no locks must still take a single run.
        return True
