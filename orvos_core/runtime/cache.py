"""Keeps networks' outputs on disk, so that a second trial on the same footage skips them."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from orvos_core.files import write_whole
from orvos_core.runtime.device import Runtime

_VERSION = 3


class OutputCache:
    """One model's outputs, by its weights and its inputs. Without `runtime.cache`, none is kept."""

    def __init__(self, weights: str, runtime: Runtime) -> None:
        files = [file.resolve() for file in sorted(Path(weights).glob("*.safetensors"))]
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        self._model = repr((_VERSION, stamps, str(runtime), runtime.compiled)).encode()
        self._runtime = runtime

    def get(
        self, inputs: Sequence[object], compute: Callable[[], Sequence[Tensor]]
    ) -> Sequence[Tensor]:
        """`inputs` are arrays, tensors, and values that their `repr` describes whole."""
        if self._runtime.cache is None:
            return compute()
        name = self._digest(inputs)
        path = self._runtime.cache / name[:2] / f"{name}.safetensors"
        try:
            stored = load_file(path, str(self._runtime.device))
            return [stored[str(i)].clone() for i in range(len(stored))]
        except (FileNotFoundError, SafetensorError):
            # Kernels round differently by layout, so a miss gives the same layout as a hit.
            outputs = [tensor.contiguous() for tensor in compute()]
            write_whole(path, save({str(i): t.clone() for i, t in enumerate(outputs)}))
            return outputs

    def _digest(self, inputs: Sequence[object]) -> str:
        digest = hashlib.sha256(self._model)
        for value in (v.cpu().numpy() if isinstance(v, Tensor) else v for v in inputs):
            if isinstance(value, np.ndarray):
                digest.update(repr((value.shape, value.dtype)).encode() + value.tobytes())
            else:
                digest.update(repr(value).encode() + b"\0")
        return digest.hexdigest()
