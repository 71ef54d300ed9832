"""Which Qwen3-VL fits in the memory that the robot can spare. A GB here is 2^30 bytes."""

import math
from pathlib import Path

import psutil
import torch
from safetensors import safe_open

from orvos_core.config.ground import GroundConfig
from orvos_core.runtime.device import Runtime

PARAMETERS = {
    "Qwen/Qwen3-VL-8B-Instruct": 8.77e9,
    "Qwen/Qwen3-VL-4B-Instruct": 4.44e9,
    "Qwen/Qwen3-VL-2B-Instruct": 2.13e9,
}
SMALLEST = min(PARAMETERS, key=PARAMETERS.__getitem__)
GB = 2**30
_DEFAULT_SHARE = 0.6
# Estimates beside the weights: the tracker and CUDA itself, and what a token of the prompt holds.
_FIXED_GB = 1.5
_VALUES_PER_TOKEN = 200_000
# And beside a second opinion: select's default models, their work, and the numbered objects' text.
_SELECT_PARAMETERS = 1.04e9
_SELECT_WORK_GB = 1.0


def budget_gb(config: GroundConfig, device: torch.device) -> float:
    """Never more than is free. On a CPU there is no limit unless the profile sets one."""
    if device.type != "cuda":
        return config.memory_gb or math.inf
    free, total = torch.cuda.mem_get_info(device)
    if torch.cuda.get_device_properties(device).is_integrated:
        free = psutil.virtual_memory().available  # On a Jetson, CUDA counts the page cache as used.
    free += torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return min(config.memory_gb or _DEFAULT_SHARE * total / GB, free / GB)


def need_gb(parameters: float, config: GroundConfig, runtime: Runtime, with_select: bool) -> float:
    pictures = config.context_frames + config.keyframes + 1
    tokens = config.frame_tokens + pictures * config.small_tokens
    values = parameters + tokens * _VALUES_PER_TOKEN + with_select * _SELECT_PARAMETERS
    return _FIXED_GB + with_select * _SELECT_WORK_GB + values * runtime.dtype.itemsize / GB


def largest_that_fits(config: GroundConfig, runtime: Runtime, with_select: bool) -> str | None:
    budget = budget_gb(config, runtime.device)
    needs = {model: need_gb(n, config, runtime, with_select) for model, n in PARAMETERS.items()}
    return next((model for model, need in needs.items() if need <= budget), None)


def count_parameters(folder: str) -> int:
    count = 0
    for path in Path(folder).glob("*.safetensors"):
        with safe_open(path, "pt") as file:
            count += sum(math.prod(file.get_slice(name).get_shape()) for name in list(file.keys()))
    return count
