"""Runs a network as a compiled graph: OpenVINO beside a CPU, `torch.compile` on CUDA."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Protocol

import torch
from torch import Tensor, nn

from orvos_core.runtime.device import Runtime
from orvos_core.runtime.samples import sample_photos
from orvos_core.runtime.watchdog import compiling
from orvos_core.types.geometry import Image


class Graph(Protocol):
    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        """Its outputs are float32, with no gradients. Any thread may call it."""

    def prepare(self, *inputs: Tensor) -> None:
        """Compile it for inputs like these, and keep nothing in memory that need not be."""


@dataclass(frozen=True)
class Int8:
    """How a graph is quantised, where the runtime's precision is int8."""

    samples: Callable[[], Iterable[Sequence[Tensor]]] | None = field(default=None, repr=False)
    """Inputs that fix the activations' scales. Without them each pass finds its own, which is
    slower but copes with outliers."""
    spared: tuple[str, ...] = ()
    """Patterns for the names of layers that stay in floats."""

    @classmethod
    def on_photos(cls, pixels: Callable[[Image], Tensor], *spared: str) -> "Int8":
        """For a network whose one input is `pixels` of a picture."""
        return cls(lambda: ([pixels(rgb)] for rgb, _ in sample_photos()), spared)


@dataclass(frozen=True)
class Compiling:
    int8: Int8 | None = None
    exact: bool = False
    """Always in float32, as coordinates need."""
    free_axes: tuple[tuple[int, ...], ...] = ()
    """For each of the first inputs, the axes whose length may vary."""
    only_as_int8: bool = False
    """It is large and seldom run, so a copy in floats is not worth its disk."""


class TorchGraph:
    def __init__(self, module: nn.Module, runtime: Runtime, exact: bool = False) -> None:
        self._forward, self._runtime, self._exact = module.forward, runtime, exact
        # A Jetson's torch may lack Triton.
        self._compiles = runtime.compiled and runtime.device.type == "cuda" and find_spec("triton")
        if self._compiles:
            self._forward = torch.compile(self._forward, dynamic=False)
        self._met: set[object] = set()

    @torch.no_grad()
    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        case = self._compiles and _guarded(inputs)
        is_new = case and case not in self._met
        with compiling() if is_new else nullcontext(), self._runtime.autocast(not self._exact):
            outputs = [output.float() for output in self._forward(*inputs)]
        self._met.add(case)
        return outputs

    def prepare(self, *inputs: Tensor) -> None:
        if self._runtime.compiled:
            self(*inputs)


def _guarded(inputs: Sequence[Tensor]) -> object:
    """What `torch.compile` compiles again for."""
    layouts = ((t.shape, t.stride(), t.dtype, t.is_inference()) for t in inputs)
    return torch.get_num_threads(), torch.is_inference_mode_enabled(), *layouts
