"""Where and in what precision the networks run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Image

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
HALF = (0.5, 0.5, 0.5)
_ACCELERATORS = {"intel-gpu": "GPU", "npu": "NPU"}


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype
    cache: Path | None = None
    """A folder that keeps the networks' outputs."""
    compiled: bool = False
    int8: bool = False
    """Graphs that can be are quantised. All else is in `dtype`."""
    accelerator: str = ""
    """OpenVINO's name for the device that runs the graphs, while tensors stay on the CPU."""

    @classmethod
    def choose(
        cls, device: str, precision: str, cache: Path | None = None, compiled: bool = False
    ) -> "Runtime":
        """Choose `auto` precision by capability. A device that is missing is an error."""
        accelerator = _ACCELERATORS.get(device, "")
        chosen = torch.device("cpu" if accelerator else device)
        if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
            raise OrvosError(
                f"device {device} was asked for, but torch {torch.__version__} sees "
                f"{torch.cuda.device_count()} CUDA device(s); use device cpu or auto"
            )
        if accelerator:
            _require(device, compiled)
        can_quantise = compiled and chosen.type == "cpu"
        if precision == "int8" and not can_quantise:
            raise OrvosError("precision int8 runs on OpenVINO, so it needs compile and not cuda")
        is_quick = accelerator or _has_native_int8()
        int8 = precision == "int8" or bool(precision == "auto" and can_quantise and is_quick)
        if precision in ("auto", "int8"):
            precision = "bfloat16" if _has_native_bfloat16(chosen) else "float32"
        return cls(chosen, getattr(torch, precision), cache, compiled, int8, accelerator)

    @property
    def uses_openvino(self) -> bool:
        return self.compiled and self.device.type == "cpu"

    @property
    def weights_dtype(self) -> torch.dtype:
        """For a network that needs no float32. Quantising starts from the weights as published."""
        return torch.float32 if self.int8 else self.dtype

    def autocast(self, enabled: bool = True) -> torch.autocast:
        """Mixed precision for float32 networks whose coordinates must stay exact."""
        is_half = enabled and self.dtype == torch.bfloat16
        return torch.autocast(self.device.type, torch.bfloat16, is_half)

    def pixels(
        self,
        rgb: Image,
        size: tuple[int, int],
        mean: Sequence[float] = IMAGENET_MEAN,
        std: Sequence[float] = IMAGENET_STD,
    ) -> torch.Tensor:
        """A normalised float32 1x3xHxW network input of `size` (width, height)."""
        shrinks = size[0] <= rgb.shape[1] and size[1] <= rgb.shape[0]
        resized = cv2.resize(
            rgb, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
        )
        planes = self.tensor(np.ascontiguousarray(resized.transpose(2, 0, 1)))[None]
        shift, scale = self.tensor(np.array([mean, std], np.float32))[..., None, None]
        return planes.float().div_(255).sub_(shift).div_(scale)

    def tensor(self, values: Any) -> torch.Tensor:
        """On the device, without waiting for it."""
        return torch.as_tensor(values).to(self.device, non_blocking=True)

    def __str__(self) -> str:
        names = {theirs: ours for ours, theirs in _ACCELERATORS.items()}
        precision = "int8" if self.int8 else str(self.dtype).removeprefix("torch.")
        return f"{names.get(self.accelerator, self.device)} {precision}"


def _require(device: str, compiled: bool) -> None:
    from openvino import Core  # Slow to import.

    if not compiled:
        raise OrvosError(f"device {device} runs on OpenVINO, so it needs compile")
    if not any(name.startswith(_ACCELERATORS[device]) for name in Core().available_devices):
        raise OrvosError(
            f"device {device} was asked for, but OpenVINO sees none; install its driver, or use "
            "device cpu or auto"
        )


def _has_native_int8() -> bool:
    # Without these instructions int8 is slower than float32.
    return bool(torch.cpu._is_vnni_supported())


def _has_native_bfloat16(device: torch.device) -> bool:
    # Emulated bfloat16 is several times slower than float32, so ask for the instructions.
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return bool(torch.cpu._is_avx512_bf16_supported())
