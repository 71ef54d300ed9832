"""A torch module on OpenVINO: exported on first use, and kept on disk."""

import copy
import logging
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from queue import Empty, SimpleQueue
from typing import Any

import openvino as ov
import torch
from torch import Tensor, nn

from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import Compiling, Int8, TorchGraph
from orvos_core.runtime.heap import trim_heap
from orvos_core.runtime.hub import BUILDING, quiet_transformers
from orvos_core.runtime.store import Entry, Mapped
from orvos_core.runtime.watchdog import compiling

_MAX_ERROR, _MAX_INT8_ERROR = 0.08, 0.3
"""Of an output's mean size. Rounding gives up to half of that."""
_NOISE = 1e-3
_SMOOTHING = 0.6
"""SmoothQuant's share of an outlier that goes into the weights."""
_GROUP = 64
"""Activations that share a scale, where each pass finds its own."""
_log = logging.getLogger(__name__)
_core = ov.Core()


class OpenVinoGraph:
    """On a CPU it uses as many threads as torch would on the calling thread.

    A new export must agree with torch on the first inputs; otherwise torch runs in its place.
    """

    def __init__(
        self,
        name: str,
        facts: object,
        build: Callable[[], nn.Module],
        how: Compiling,
        runtime: Runtime,
    ) -> None:
        """`facts` are all that `build` depends on."""
        self._name, self._facts, self._build = name, facts, build
        self._how, self._runtime = how, runtime
        self._int8 = how.int8 if runtime.int8 else None
        # Those compute in float16, and an NPU takes fixed shapes only.
        is_portable = not how.exact and not (how.free_axes and runtime.accelerator == "NPU")
        self._device = runtime.accelerator if runtime.accelerator and is_portable else "CPU"
        self._opened: dict[int, _Opened] = {}
        self._unkept: Tensor | None = None
        self._plain: TorchGraph | None = None
        self._opening = threading.Lock()

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        if self._plain:
            return self._plain(*inputs)
        threads = torch.get_num_threads() if self._device == "CPU" else 1
        if not (opened := self._opened.get(threads)):
            with self._opening:
                if not (opened := self._opened.get(threads)):
                    return self._first_pass(inputs, threads)
        return opened.infer(inputs)

    def prepare(self, *inputs: Tensor) -> None:
        with self._opening:
            self._graph(inputs)

    def _first_pass(self, inputs: Sequence[Tensor], threads: int) -> Sequence[Tensor]:
        if (graph := self._graph(inputs)) is None:
            assert self._plain
            return self._plain(*inputs)
        # Each number of threads needs its own copy of the weights. The warm-up's may be done with.
        self._opened = {n: one for n, one in self._opened.items() if one.passes > 1}
        opened = _Opened(graph, self._device, self._options(threads))
        outputs = opened.infer(inputs)
        trim_heap()
        self._opened[threads] = opened
        return outputs

    def _graph(self, inputs: Sequence[Tensor]) -> Mapped | Tensor | None:
        """None if torch runs it."""
        if self._plain or self._unkept is not None:
            return self._unkept
        shapes = [[*tensor.shape] for tensor in inputs]
        for shape, axes in zip(shapes, self._how.free_axes, strict=False):
            shape[:] = (-1 if axis in axes else length for axis, length in enumerate(shape))
        facts = self._facts, shapes, self._int8, self._options(1), _platform(self._device)
        entry = Entry(self._name, (facts, self._int8 and (_SMOOTHING, version("nncf"))))
        if mapped := entry.mapped():
            return mapped
        with compiling(), BUILDING:
            module = self._build()
            graph, expected = self._export(module, inputs, shapes)
        outputs = _Opened(graph, self._device, self._options(1)).infer(inputs)
        if not all(map(self._agree, outputs, expected)):
            _log.warning("OpenVINO gets %s wrong on this machine, so torch runs it", self._name)
            self._plain = TorchGraph(module, self._runtime, self._how.exact)
            return None
        entry.keep(graph)
        if not (mapped := entry.mapped()):
            self._unkept = graph
        return mapped or graph

    def _export(
        self, module: nn.Module, inputs: Sequence[Tensor], shapes: list[list[int]]
    ) -> tuple[Tensor, Any]:
        """The graph, and what torch makes of the inputs."""
        _log.info("compiling %s for this machine", self._name)
        with (
            torch.inference_mode(False),
            torch.no_grad(),
            warnings.catch_warnings(),
            quiet_transformers(),
        ):
            warnings.simplefilter("ignore")
            if any(weight.dtype != torch.float32 for weight in module.parameters()):
                module = copy.deepcopy(module).float()
            examples = tuple(tensor.clone() for tensor in inputs)
            traced = torch.jit.trace(module.eval(), examples, check_trace=False)
            model = ov.convert_model(traced, example_input=examples, input=shapes)
            expected = module(*examples)
            if self._int8:
                model = _quantised(model, self._int8)
        graph = _core.compile_model(model, self._device, self._options(1)).export_model()
        return torch.frombuffer(graph.getbuffer(), dtype=torch.uint8), expected

    def _options(self, threads: int) -> dict[str, object]:
        if self._device != "CPU":
            return {}
        is_half = self._runtime.dtype == torch.bfloat16 and not (self._how.exact or self._int8)
        return {
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "bf16" if is_half else "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": _GROUP,
            "ENABLE_CPU_PINNING": False,
            "ENABLE_HYPER_THREADING": True,  # Otherwise it may take fewer threads than asked.
            # In bfloat16 its fused attention gave errors of 10% and more on an AMD EPYC.
            "SNIPPETS_MODE": "DISABLE" if is_half else "ENABLE",
        }

    def _agree(self, output: Tensor, expected: Tensor) -> bool:
        most = _MAX_INT8_ERROR if self._int8 else _MAX_ERROR
        return bool((output - expected).abs().mean() <= most * expected.abs().mean() + _NOISE)


class _Opened:
    """A graph that is ready to run. It may read its weights from `graph` at any time."""

    def __init__(self, graph: Mapped | Tensor, device: str, options: dict[str, object]) -> None:
        self._graph, self.passes = graph, 0
        blob = graph.bytes if isinstance(graph, Mapped) else graph.numpy()
        self._model = _core.import_model(ov.Tensor(blob, shared_memory=True), device, options)
        self._idle: SimpleQueue[Any] = SimpleQueue()

    def infer(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        self.passes += 1
        # A request holds one pass's buffers. With its own, no caller waits for another.
        try:
            request = self._idle.get_nowait()
        except Empty:
            request = self._model.create_infer_request()
        try:
            outputs = request.infer(_arrays(inputs), share_inputs=True)
        finally:
            self._idle.put(request)
        if isinstance(self._graph, Mapped):  # Most of it has been repacked for this CPU.
            self._graph.page_out()
        return [torch.from_numpy(output) for output in outputs.to_tuple()]


def _quantised(model: Any, how: Int8) -> Any:
    import nncf  # Slow to import.
    from rich import get_console

    logging.getLogger("nncf").setLevel(logging.ERROR)
    spared = nncf.IgnoredScope(patterns=list(how.spared), validate=False)
    samples = how.samples and [_arrays(inputs) for inputs in how.samples()]
    with get_console().capture():  # Its progress bars cannot be switched off.
        if not samples:
            return nncf.compress_weights(model, ignored_scope=spared)
        advanced = nncf.AdvancedQuantizationParameters(
            disable_bias_correction=True,
            smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=_SMOOTHING),
        )
        return nncf.quantize(
            model,
            nncf.Dataset(samples),
            model_type=nncf.ModelType.TRANSFORMER,
            ignored_scope=spared,
            advanced_parameters=advanced,
        )


@cache
def _platform(device: str) -> object:
    names = "FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES"
    properties = [_core.get_property(device, name) for name in names]
    return version("openvino"), properties, torch.backends.cpu.get_cpu_capability()


def _arrays(inputs: Sequence[Tensor]) -> list[Any]:
    return [tensor.contiguous().numpy() for tensor in inputs]
