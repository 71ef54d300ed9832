"""Checks an install: the interpreter, the packages, ROS, the device and the models."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from orvos_core.api.segmenter import Segmenter
from orvos_core.config.profiles import Profile, resolve_profile
from orvos_core.types.errors import OrvosError, first_line

_OLDEST_TORCH = (2, 6)
_JETSON_SIGN = "/etc/nv_tegra_release"
_GPU_SIGNS = ("/dev/nvidia0", _JETSON_SIGN)
_ON_A_JETSON = (
    "Do not upgrade it from PyPI, whose builds cannot use a Jetson's GPU. Get a wheel of {} that "
    "was built for your JetPack, as Jetson AI Lab's are, and `pip install --no-deps` it."
)
_REINSTALL = "In this environment, run `pip install` on the orvos_ros folder."


class Level(Enum):
    OK = "ok"
    NOTE = "note"
    FAULT = "FAULT"


class Finding(NamedTuple):
    level: Level
    fact: str
    remedy: str = ""


def examine(model: str, device: str, download: bool) -> Iterator[tuple[str, Finding]]:
    yield "interpreter", Finding(Level.OK, f"Python {sys.version.split()[0]}, {sys.executable}")
    yield "ROS", _ros()
    try:
        import torch

        if (found := _torch(torch.__version__)).level is Level.FAULT:
            yield "packages", found  # Reinstalling would not mend it, and may lose CUDA.
            return
        from orvos_core.engine import assembly  # noqa: F401  It imports every library that a model needs.
    except Exception as error:
        yield "packages", Finding(Level.FAULT, first_line(error), _REINSTALL)
        return
    yield "packages", found
    yield "device", _device()
    profile = resolve_profile(model, device, torch.cuda.is_available())
    try:
        yield "models", _loaded(model, device) if download else _models(profile)
    except OrvosError as error:
        remedy = "Mend that, or choose another --model or --device."
        yield "models", Finding(Level.FAULT, str(error), remedy)


def _ros() -> Finding:
    """In a process of its own: rclpy built for another Python can crash on import."""
    if not os.environ.get("AMENT_PREFIX_PATH"):
        remedy = "The commands work without it. For the node, source ROS and your workspace."
        return Finding(Level.NOTE, "not sourced", remedy)
    remedies = {
        "rclpy": "Source ROS, and use the Python that it was built for: "
        "/usr/bin/python3 -m venv --system-site-packages .venv",
        "orvos_ros.segment_node": "Run `colcon build`, then source install/setup.bash.",
    }
    for module, remedy in remedies.items():
        done = subprocess.run([sys.executable, "-c", f"import {module}"], capture_output=True)
        if done.returncode:
            errors = re.findall(r"^\w*Error.*", done.stderr.decode(errors="replace"), re.MULTILINE)
            cause = errors[-1] if errors else f"exit status {done.returncode}"
            return Finding(Level.FAULT, f"cannot import {module}: {cause}", remedy)
    return Finding(Level.OK, "rclpy and orvos_ros import")


def _torch(version: str) -> Finding:
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_TORCH:
        wanted = "torch {}.{} or later".format(*_OLDEST_TORCH)
        is_jetson = ".nv" in version or Path(_JETSON_SIGN).exists()
        remedy = _ON_A_JETSON.format(wanted) if is_jetson else f"Install {wanted}."
        return Finding(Level.FAULT, f"torch {version} is too old", remedy)
    return Finding(Level.OK, f"torch {version}")


def _device() -> Finding:
    import torch

    if not torch.cuda.is_available():
        if not any(Path(sign).exists() for sign in _GPU_SIGNS):
            return Finding(Level.OK, f"CPU, {torch.get_num_threads()} threads; no NVIDIA GPU")
        if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
            return Finding(Level.NOTE, "CPU; CUDA_VISIBLE_DEVICES hides the GPU")
        why = f"is built for CUDA {torch.version.cuda}" if torch.version.cuda else "has no CUDA"
        return _unusable(f"it {why}")
    try:
        torch.ones(1, device="cuda").sum().item()
    except RuntimeError as error:
        return _unusable(first_line(error))
    return Finding(Level.OK, torch.cuda.get_device_name())


def _unusable(cause: str) -> Finding:
    remedy = "Install a torch that suits the driver; on a Jetson, NVIDIA's for your JetPack."
    return Finding(Level.FAULT, f"there is an NVIDIA GPU that torch cannot use: {cause}", remedy)


def _models(profile: Profile) -> Finding:
    from orvos_core.engine.assembly import choose_reasoner, model_names
    from orvos_core.runtime.device import Runtime
    from orvos_core.runtime.hub import on_disk

    profile = choose_reasoner(profile, Runtime.choose(profile.device, profile.precision))
    if missing := [name for name in model_names(profile) if not on_disk(name)]:
        remedy = "With a network, run `orvos doctor --download` with the same options."
        return Finding(Level.FAULT, f"not downloaded: {', '.join(missing)}", remedy)
    fact = f"all that {profile.reasoner} needs is on disk"
    if profile.escalate is True:
        where = f"at {server}, which was not tried" if (server := profile.ground.server) else "here"
        fact += f"; its second opinion, {profile.ground.model}, is {where}"
    return Finding(Level.OK, fact)


def _loaded(model: str, device: str) -> Finding:
    segmenter = Segmenter.load(model, device)
    return Finding(
        Level.OK, f"{segmenter.reasoner} loads on {segmenter.runtime}, and needs no download"
    )
