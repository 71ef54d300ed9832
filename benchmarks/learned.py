"""Steps a second of the tracker and of `learned` at real sizes, on a GPU, compiled and not.

    python -m benchmarks.ground make 2B BACKBONE    # a real-size Qwen3-VL with random weights
    python -m benchmarks.learned BACKBONE

The network's additions are untrained, so this says nothing about accuracy.
"""

import json
import time
from statistics import median

import typer

from benchmarks.ground import view
from benchmarks.stock import StockSam
from orvos_core import Camera
from orvos_core.api.stream import Stream
from orvos_core.config.profiles import PROFILES, Profile
from orvos_core.engine.models import LoadedModels
from orvos_core.paper.checkpoint import Bases, Card
from orvos_core.paper.network import Network
from orvos_core.paper.settings import NetworkConfig
from orvos_core.reasoners.learned import LearnedReasoner
from orvos_core.runtime.device import Runtime
from orvos_core.tracking.sam2.encoder import Sam2Base
from orvos_core.tracking.sam2.model import Sam2
from orvos_core.types.geometry import Box

STEPS = 60


def rate(step):
    """On 640x480 frames whose flow is already known, once the memories are full."""
    camera, seconds = Camera(), []
    for index in range(STEPS):
        frame, began = camera.observe(view(index / 8)[:480, :640], index), time.perf_counter()
        step(frame)
        seconds.append(time.perf_counter() - began)
    return round(1 / median(seconds[STEPS * 2 // 3 :]), 1)


def tracker_rate(sam):
    _, memory = sam.start(Camera().observe(view(0)[:480, :640], 0), Box(70, 20, 320, 300))

    def step(frame):
        nonlocal memory
        memory = sam.remember(frame, sam.follow(frame, memory), memory)

    return rate(step)


def learned_rate(network):
    card = Card(
        network=network.config,
        bases=Bases.of(network),
        queries=None,
        step_range_s=(0, 1),
        model_labelled=False,
    )
    models = LoadedModels(
        Profile(checkpoint="-", reason_period_s=0), LearnedReasoner(network, card), None
    )
    stream = Stream(models, "the cup")

    def step(frame):
        result = stream.process(frame)
        assert not result.problem, result.problem

    return rate(step)


def main(backbone: str, device: str = "cuda") -> None:
    tracker = PROFILES["gpu"].tracker
    config = NetworkConfig(
        backbone=backbone, frame_side_px=448, sam_side_px=tracker.side_px, read_size=16
    )
    rates = {"stock tracker": tracker_rate(StockSam(tracker.model, Runtime.choose(device, "auto")))}
    for name, compiled in (("plain", False), ("compiled", True)):
        runtime = Runtime.choose(device, "auto", compiled=compiled)
        base = Sam2Base(tracker.model, tracker.side_px, runtime)
        rates[f"{name} tracker"] = tracker_rate(Sam2(base, tracker))
        print(json.dumps(rates), flush=True)
        rates[f"{name} learned"] = learned_rate(Network(config, runtime))
    print(json.dumps(rates))


if __name__ == "__main__":
    typer.run(main)
