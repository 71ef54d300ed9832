"""Where and in what precision the networks run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch

from orvos_core.api.errors import OrvosError
from orvos_core.geometry import Image

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
HALF = (0.5, 0.5, 0.5)


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype
    cache: Path | None = None
    """A folder that keeps the networks' outputs."""
    compiled: bool = False

    @classmethod
    def choose(
        cls, device: str, precision: str, cache: Path | None = None, compiled: bool = False
    ) -> "Runtime":
        """Choose `auto` precision by capability. A device that is missing is an error."""
        chosen = torch.device(device)
        if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
            raise OrvosError(
                f"device {device} was asked for, but torch {torch.__version__} sees "
                f"{torch.cuda.device_count()} CUDA device(s); use device cpu or auto"
            )
        if precision == "auto":
            precision = "bfloat16" if _has_native_bfloat16(chosen) else "float32"
        return cls(chosen, getattr(torch, precision), cache, compiled)

    def autocast(self) -> torch.autocast:
        """Mixed precision for float32 networks whose coordinates must stay exact."""
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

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
        values: torch.Tensor = torch.from_numpy(resized).to(self.device, non_blocking=True) / 255
        shift, scale = torch.tensor([mean, std]).to(self.device, non_blocking=True)
        values = (values - shift) / scale
        return values[None].permute(0, 3, 1, 2)

    def __str__(self) -> str:
        return f"{self.device} {str(self.dtype).removeprefix('torch.')}"


def _has_native_bfloat16(device: torch.device) -> bool:
    # Emulated bfloat16 is several times slower than float32, so ask for the instructions.
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return bool(torch.cpu._is_avx512_bf16_supported())
