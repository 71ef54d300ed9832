"""Finding and loading pretrained weights."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from transformers.utils import logging as transformers_logging

from orvos_core.errors import OrvosError, first_line
from orvos_core.model.runtime import Runtime

_FILES = ["*.json", "*.safetensors", "merges.txt", "vocab.txt"]


def locate(name: str) -> Path:
    """The folder of a local model, or of a hub model once it is downloaded."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    try:
        return Path(_snapshot(name))
    except Exception as error:
        raise OrvosError(
            f"{name} is not a folder, and cannot be downloaded: {first_line(error)}"
        ) from error


@contextmanager
def pretrained(name: str) -> Iterator[str]:
    """The folder of a model. A failure to get or load it becomes one line."""
    folder = str(locate(name))
    try:
        with quiet_transformers():
            yield folder
    except Exception as error:
        raise OrvosError(f"cannot load the model {name}: {first_line(error)}") from error


def load_network(architecture: Any, folder: str, runtime: Runtime, **options: Any) -> Any:
    """Load safetensors weights for inference, refusing any that leave a layer random."""
    network, report = architecture.from_pretrained(
        folder, use_safetensors=True, output_loading_info=True, **options
    )
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"it has no weights for {missing[0]} and {len(missing) - 1} more")
    return network.to(runtime.device).eval().requires_grad_(False)


def digest(folder: str) -> str:
    """Changes when a model's weights or settings do."""
    files = sorted([*Path(folder).glob("*.safetensors"), *Path(folder).glob("config.json")])
    return hashlib.sha256("".join(map(_file_digest, files)).encode()).hexdigest()


def _file_digest(path: Path) -> str:
    if path.resolve().parent.name == "blobs":  # The hub's cache names a file by its hash.
        return path.resolve().name
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _snapshot(name: str) -> str:
    # The copy on disk comes first: a robot must start with no network, and on the same weights.
    with suppress(LocalEntryNotFoundError):
        folder = str(snapshot_download(name, allow_patterns=_FILES, local_files_only=True))
        if any(Path(folder).glob("*.safetensors")):
            return folder
    return str(snapshot_download(name, allow_patterns=_FILES))


@contextmanager
def quiet_transformers() -> Iterator[None]:
    verbosity = transformers_logging.get_verbosity()
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()
