"""The frames on which a query was refused or failed, which an empty mask cannot tell."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from orvos_core.api.camera import CameraFrame
from orvos_core.api.stream import Stream
from orvos_core.config.base import validate
from orvos_core.datasets import Dataset
from orvos_core.datasets.files import read_json
from orvos_core.datasets.refer import mask_path
from orvos_core.engine.models import describe_failure
from orvos_core.files import write_whole
from orvos_core.types.errors import OrvosError
from orvos_core.types.result import Result, State
from orvos_core.video.images import write_mask

Kind = Literal["refused", "failed"]


class Fault(BaseModel):
    kind: Kind
    """A query that was both counts as failed."""
    reason: str
    """The first of that kind."""
    frames: list[int]
    """By their place in the clip."""


class _Faults(BaseModel):
    version: Literal[1] = 1
    queries: dict[str, Fault] = {}


def read_faults(run: Path, video: str) -> dict[str, Fault]:
    """By expression id."""
    path = _faults_path(run, video)
    return validate(path, _Faults, read_json(path)).queries if path.is_file() else {}


def answer(stream: Stream, frame: CameraFrame) -> Result:
    try:
        return stream.process(frame)
    except Exception as error:
        reason = describe_failure(error)
        return Result(stream.query, frame.stamp_s, frame.shape, State.ERROR, reason=reason)


class ClipWriter:
    """Saves one clip's masks as they come, and its faults at the end."""

    def __init__(self, dataset: Dataset, name: str, out: Path) -> None:
        self._video, self._name, self._out = dataset.videos[name], name, out
        self._faults: dict[str, Fault] = {}

    @property
    def has_failed(self) -> bool:
        return any(fault.kind == "failed" for fault in self._faults.values())

    def add(self, key: str, index: int, result: Result) -> None:
        write_mask(self._mask_path(key, index), result.mask)
        if result.state is State.UNSUPPORTED:
            self._note(key, index, "refused", result.reason)
        elif result.state is State.ERROR:
            self._note(key, index, "failed", result.reason)
        elif result.state is State.SEARCHING and key in self._faults:
            self._faults[key].frames.append(index)

    def fail(self, index: int, reason: str) -> None:
        """No query could be put to this frame."""
        for key in self._video.expressions:
            self._mask_path(key, index).unlink(missing_ok=True)
            self._note(key, index, "failed", reason)

    @contextmanager
    def attempting(self, index: int) -> Iterator[None]:
        """A frame that cannot be read fails alone."""
        try:
            yield
        except OrvosError as error:
            self.fail(index, str(error))

    def save(self) -> None:
        path = _faults_path(self._out, self._name)
        if self._faults:
            write_whole(path, _Faults(queries=self._faults).model_dump_json().encode())
        else:
            path.unlink(missing_ok=True)

    def _note(self, key: str, index: int, kind: Kind, reason: str) -> None:
        reason = reason.encode(errors="replace").decode()  # A path need not be UTF-8.
        fault = self._faults.setdefault(key, Fault(kind=kind, reason=reason, frames=[]))
        if (fault.kind, kind) == ("refused", "failed"):
            fault.kind, fault.reason = kind, reason
        fault.frames.append(index)

    def _mask_path(self, key: str, index: int) -> Path:
        return mask_path(self._out, self._name, key, self._video.frames[index])


def _faults_path(run: Path, video: str) -> Path:
    return run / "faults" / f"{video}.json"
