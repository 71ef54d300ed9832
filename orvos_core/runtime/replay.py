"""Replays a function's CUDA kernels, as launching them from Python takes longer than they do."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from orvos_core.runtime.device import Runtime

_MAX_RECORDINGS = 16


class _Recording(NamedTuple):
    graph: "torch.cuda.CUDAGraph"
    inputs: list[Tensor]
    output: Tensor


class Replay:
    """Records a function once for each set of shapes. It must never read a value on the host.

    On a CPU, with `compile` off or with gradients, the function is simply called.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._recordings: OrderedDict[object, _Recording] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        runtime = self._runtime
        if runtime.device.type != "cuda" or not runtime.compiled or torch.is_grad_enabled():
            return function(*inputs)
        key = function.__name__, *(tensor.shape for tensor in inputs)
        with self._lock, torch.cuda.device(runtime.device), torch.inference_mode():
            recording = self._recordings.pop(key, None) or _record(function, inputs)
            self._recordings[key] = recording
            if len(self._recordings) > _MAX_RECORDINGS:
                self._recordings.popitem(last=False)
            torch._foreach_copy_(recording.inputs, list(inputs))
            recording.graph.replay()
            return recording.output.clone()


def _record(function: Callable[..., Tensor], inputs: tuple[Tensor, ...]) -> _Recording:
    graph, own = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
    # Weights that autocast had cached would be freed under the recording.
    precision = torch.get_autocast_dtype("cuda"), torch.is_autocast_enabled("cuda")
    with torch.autocast("cuda", *precision, cache_enabled=False):
        function(*own)  # Libraries set themselves up on a first call, which cannot be recorded.
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            output = function(*own)
    return _Recording(graph, own, output)
