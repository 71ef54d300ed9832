"""Finding and loading pretrained weights."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError

from orvos_core.config.model_names import could_be_hub_id, expanded
from orvos_core.runtime.device import Runtime
from orvos_core.types.errors import OrvosError, first_line

BUILDING = threading.RLock()
"""Loading and tracing a network change settings of the whole process."""
_FILES = ["*.json", "*.safetensors", "merges.txt", "vocab.txt"]
_REVISIONS = {
    "HuggingFaceTB/SmolVLM2-256M-Video-Instruct": "9cda5c165b28c68a52e9bb542d2b89f0f6963709",
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct": "4cde9d208e19519c36917aa170fffc7e381aa0ad",
    "Qwen/Qwen3-VL-2B-Instruct": "89644892e4d85e24eaac8bacfd4f463576704203",
    "Qwen/Qwen3-VL-4B-Instruct": "ebb281ec70b05090aa6165b016eac8ec08e71b17",
    "Qwen/Qwen3-VL-8B-Instruct": "0c351dd01ed87e9c1b53cbc748cba10e6187ff3b",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
}


def on_disk(name: str) -> Path | None:
    """The folder of a local model, or of a hub model that has been downloaded."""
    if (folder := expanded(name)).is_dir():
        return folder
    with suppress(LocalEntryNotFoundError, HFValidationError):
        if any((folder := _snapshot(name, local_files_only=True)).glob("*.safetensors")):
            return folder
    return None


def locate(name: str) -> Path:
    """The copy on disk comes first: a robot must start with no network, and on the same weights."""
    try:
        folder = on_disk(name) or (_snapshot(name) if could_be_hub_id(name) else None)
    except Exception as error:
        raise OrvosError(
            f"{name} is not a folder, and cannot be downloaded as a hub id: {first_line(error)}"
        ) from error
    if folder is None:
        raise OrvosError(f"the model {name!r} is not a folder or a hub id")
    return folder


@contextmanager
def pretrained(name: str) -> Iterator[str]:
    """The folder of a model. A failure to get or load it becomes one line."""
    folder = str(locate(name))
    try:
        with BUILDING, quiet_transformers():
            yield folder
    except Exception as error:
        raise OrvosError(f"cannot load the model {name}: {first_line(error)}") from error


def load_network(architecture: Any, folder: str, runtime: Runtime, **options: Any) -> Any:
    """Load safetensors weights for inference, refusing any that leave a layer random."""
    # On a GPU, transformers would otherwise download kernels from the hub and run them.
    network, report = architecture.from_pretrained(
        folder, use_safetensors=True, use_kernels=False, output_loading_info=True, **options
    )
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"it has no weights for {missing[0]} and {len(missing) - 1} more")
    return network.to(runtime.device).eval().requires_grad_(False)


def digest(folder: str) -> str:
    """Changes when a model's weights or settings do."""
    files = sorted(file for pattern in _FILES for file in Path(folder).glob(pattern))
    return hashlib.sha256("".join(map(_file_digest, files)).encode()).hexdigest()


def _file_digest(path: Path) -> str:
    if path.resolve().parent.name == "blobs":  # The hub's cache names a file by its hash.
        return path.resolve().name
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _snapshot(name: str, local_files_only: bool = False) -> Path:
    folder = snapshot_download(
        name,
        revision=_REVISIONS.get(name),
        allow_patterns=_FILES,
        local_files_only=local_files_only,
    )
    return Path(str(folder))


@contextmanager
def quiet_transformers() -> Iterator[None]:
    from transformers.utils import logging as transformers_logging  # Slow to import.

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
