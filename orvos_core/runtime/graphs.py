"""Runs a network as a compiled graph: OpenVINO on a CPU, `torch.compile` on CUDA."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import cast

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from orvos_core.geometry import Box, Image
from orvos_core.runtime.device import Runtime

Graph = Callable[..., Sequence[Tensor]]
"""Tensors in and float32 tensors out, with no gradients. Any thread may call it."""


def compile_graph(module: nn.Module, weights: str, runtime: Runtime, sized: bool = True) -> Graph:
    """`module` gives a tuple, and never reads a value on the host. The first call compiles it.

    `weights` is the folder that it was loaded from. Unless `sized`, its one input is an image
    whose height and width may vary.
    """
    on_cpu = runtime.device.type == "cpu"
    forward: Graph = module.forward
    if runtime.compiled and not on_cpu and find_spec("triton"):  # A Jetson's torch may lack it.
        forward = torch.compile(forward, dynamic=False)

    @torch.no_grad()
    def run(*inputs: Tensor) -> Sequence[Tensor]:
        with runtime.autocast():
            return [output.float() for output in forward(*inputs)]

    if runtime.compiled and on_cpu:
        from orvos_core.runtime.openvino import OpenVinoGraph  # Slow to import.

        return OpenVinoGraph(module, run, weights, runtime.dtype, sized)
    return run


def sample_picture() -> tuple[Image, Box]:
    """One plain object on a textured ground, to compile and check graphs with."""
    ground = np.random.default_rng(0).integers(60, 140, (24, 32, 3), np.uint8)
    rgb = cv2.circle(cv2.resize(ground, (640, 480)), (320, 240), 120, (230, 60, 30), cv2.FILLED)
    return cast(Image, rgb), Box(200, 120, 440, 360)
