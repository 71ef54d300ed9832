"""A torch module on OpenVINO: exported on first use, and kept on disk."""

import copy
import inspect
import logging
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import torch
from torch import Tensor, nn

from orvos_core.runtime.hub import digest, quiet_transformers
from orvos_core.runtime.store import Entry

# Importing OpenVINO reports to an analytics service, unless this package cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
import openvino as ov  # noqa: E402

_MAX_ERROR = 0.08
"""Of an output's mean size. Rounding to bfloat16 gives up to half of that."""
_NOISE = 1e-3
_log = logging.getLogger(__name__)
_core = ov.Core()


class OpenVinoGraph:
    """Uses as many threads as torch would on the calling thread.

    A new export must agree with torch on the first inputs; otherwise `plain` runs in its place.
    """

    def __init__(
        self,
        module: nn.Module,
        plain: Callable[..., Sequence[Tensor]],
        weights: str,
        dtype: torch.dtype,
        sized: bool,
    ) -> None:
        self._module, self._plain, self._weights, self._sized = module, plain, weights, sized
        self._name = type(module).__name__
        self._precision = "bf16" if dtype == torch.bfloat16 else "f32"
        self._graph: Tensor | None = None
        """Mapped from its file. The requests read their weights from it."""
        self._compiled: dict[int, Any] = {}
        self._idle: dict[int, SimpleQueue[Any]] = {}
        self._is_faulty = False
        self._compiling = threading.Lock()

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        threads = torch.get_num_threads()
        if threads not in self._compiled and not self._is_faulty:
            with self._compiling:
                if threads not in self._compiled and not self._is_faulty:
                    self._load(inputs, threads)
        if self._is_faulty:
            return self._plain(*inputs)
        # A request holds one pass's buffers. With its own, no caller waits for another.
        idle = self._idle.setdefault(threads, SimpleQueue())
        try:
            request = idle.get_nowait()
        except Empty:
            request = self._compiled[threads].create_infer_request()
        try:
            return _infer(request, inputs)
        finally:
            idle.put(request)

    def _load(self, inputs: Sequence[Tensor], threads: int) -> None:
        shapes = [[*t.shape] if self._sized else [*t.shape[:2], -1, -1] for t in inputs]
        entry = Entry(self._name, self._facts(shapes))
        if self._graph is None:
            self._graph = entry.read()
        if self._graph is None:
            graph, expected = self._export(inputs, shapes)
            request = self._open(graph, threads).create_infer_request()
            if not all(map(_agree, _infer(request, inputs), expected)):
                _log.warning("OpenVINO gets %s wrong on this CPU, so torch runs it", self._name)
                self._is_faulty = True
                return
            self._graph = entry.keep(graph)
        self._compiled[threads] = self._open(self._graph, threads)

    def _export(self, inputs: Sequence[Tensor], shapes: list[list[int]]) -> tuple[Tensor, Any]:
        """The graph, and what torch makes of the inputs."""
        _log.info("compiling %s for this CPU", self._name)
        with (
            torch.inference_mode(False),
            torch.no_grad(),
            warnings.catch_warnings(),
            quiet_transformers(),
        ):
            warnings.simplefilter("ignore")
            module = copy.deepcopy(self._module).float().eval()
            examples = tuple(tensor.clone() for tensor in inputs)
            traced = torch.jit.trace(module, examples, check_trace=False)
            model = ov.convert_model(traced, example_input=examples, input=shapes)
            expected = module(*examples)
        graph = _core.compile_model(model, "CPU", self._options(1)).export_model()
        return torch.frombuffer(graph.getbuffer(), dtype=torch.uint8), expected

    def _open(self, graph: Tensor, threads: int) -> Any:
        blob = ov.Tensor(graph.numpy(), shared_memory=True)
        return _core.import_model(blob, "CPU", self._options(threads))

    def _options(self, threads: int) -> dict[str, object]:
        return {
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": self._precision,
            "ENABLE_CPU_PINNING": False,
            "ENABLE_HYPER_THREADING": True,  # Otherwise it may take fewer threads than asked.
            # In bfloat16 its fused attention gave errors of 10% and more on an AMD EPYC.
            "SNIPPETS_MODE": "DISABLE" if self._precision == "bf16" else "ENABLE",
        }

    def _facts(self, shapes: list[list[int]]) -> object:
        """All that the exported graph depends on."""
        return (
            digest(self._weights),
            Path(inspect.getfile(type(self._module))).read_bytes(),
            self._module.extra_repr(),
            shapes,
            self._precision,
            [version(package) for package in ("openvino", "torch", "transformers")],
            [
                _core.get_property("CPU", n)
                for n in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
            ],
            torch.backends.cpu.get_cpu_capability(),
        )


def _infer(request: Any, inputs: Sequence[Tensor]) -> list[Tensor]:
    outputs = request.infer([tensor.contiguous().numpy() for tensor in inputs], share_inputs=True)
    return [torch.from_numpy(output) for output in outputs.to_tuple()]


def _agree(output: Tensor, expected: Tensor) -> bool:
    return bool((output - expected).abs().mean() <= _MAX_ERROR * expected.abs().mean() + _NOISE)
