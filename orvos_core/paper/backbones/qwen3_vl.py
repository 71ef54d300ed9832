"""Qwen3-VL.

Its outer model keeps position offsets between calls, which would leak from one stream to
another, so only the vision tower and the language model are called.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache, Qwen3VLForConditionalGeneration, vision_utils

from orvos_core.paper.backbones.base import (
    Backbone,
    Template,
    as_frame,
    is_frame,
    length,
    stack_levels,
)
from orvos_core.runtime.device import HALF, Runtime
from orvos_core.types.geometry import Image


class Qwen3Vl(Backbone):
    architecture = Qwen3VLForConditionalGeneration
    template = Template(
        "<|im_start|>user\n",
        "<|vision_start|>",
        "<|vision_end|>",
        "<|im_end|>\n<|im_start|>assistant\n",
    )

    def __init__(self, model: Any, tokenizer: Any, side_px: int, runtime: Runtime) -> None:
        vision = model.config.vision_config
        if side_px % (token_px := vision.patch_size * vision.spatial_merge_size):
            raise ValueError(f"frame_side_px must be a multiple of {token_px}, not {side_px}")
        super().__init__(model, model.model.language_model, tokenizer, side_px, runtime)
        self.vision = model.model.visual
        self.vision.patch_embed = _as_linear(self.vision.patch_embed.proj)
        self._grid = self.vision.num_grid_per_side, vision.spatial_merge_size

    def see(self, rgb: Image) -> Tensor:
        pixels = self._runtime.pixels(rgb, (self._side_px, self._side_px), HALF, HALF)
        return self._replay(self._encode, pixels)

    def see_unscaled(self, rgb: Image) -> Tensor:
        """For an image whose sides are whole numbers of tokens."""
        return self._encode(self._runtime.pixels(rgb, (rgb.shape[1], rgb.shape[0]), HALF, HALF))

    def read(self, pieces: Sequence[Tensor], cache: DynamicCache, start: int) -> tuple[Tensor, int]:
        """Adds one sequence's pieces to `cache`. Gives the next token's logits and position."""
        levels, positions = stack_levels(pieces), self._positions(pieces, torch.tensor([[start]]))
        hidden = self._read(cache, levels, None, positions.to(levels.device))
        return self.head(hidden[0, -1]).float(), int(positions.max()) + 1

    def _encode(self, pixels: Tensor) -> Tensor:
        config = self.vision.config
        patch, merge = config.patch_size, config.spatial_merge_size
        rows, columns = (side // (patch * merge) for side in pixels.shape[2:])
        # Patches that merge into one token are neighbours, and a still is a repeated frame.
        video = pixels.expand(config.temporal_patch_size, -1, -1, -1)
        cells = video.reshape(-1, 3, rows, merge, patch, columns, merge, patch)
        patches = cells.permute(2, 5, 3, 6, 1, 0, 4, 7).reshape(rows * columns * merge**2, -1)
        layout = _layout(self._grid, rows * merge, columns * merge, pixels.device)
        output = self.vision(patches.to(self._runtime.dtype), **layout)
        return as_frame([output.pooler_output, *output.deepstack_features], rows)

    def _positions(self, pieces: Sequence[Tensor], start: Tensor) -> Tensor:
        """Time, row and column for every token."""
        places, offset = [], 0
        for piece in pieces:
            index = torch.arange(length(piece))
            if is_frame(piece):
                side = piece.shape[-1]
                places.append(offset + torch.stack([0 * index, index // side, index % side]))
                offset += max(piece.shape[-2:])
            else:
                places.append(offset + index.expand(3, -1))
                offset += len(index)
        return start + torch.cat(places, dim=1).to(start.device, non_blocking=True)[:, None]

    def _deeper(self, levels: Tensor) -> dict[str, Any]:
        # Whole rows are picked by number: a boolean mask would make the host wait for the GPU.
        rows = torch.arange(levels.shape[1], device=levels.device)
        return {"visual_pos_masks": rows, "deepstack_visual_embeds": list(levels)}


def _as_linear(convolution: Any) -> nn.Linear:
    """The same for whole patches. Some versions of torch run a 16-bit Conv3d very slowly."""
    weight = convolution.weight.flatten(1)
    layer = nn.Linear(weight.shape[1], len(weight), device="meta")
    layer.weight, layer.bias = nn.Parameter(weight, requires_grad=False), convolution.bias
    return layer


@cache  # Few sizes fit a budget of tokens, and a replay goes on reading its own.
@torch.inference_mode(False)
def _layout(grid: tuple[int, int], rows: int, columns: int, device: torch.device) -> dict[str, Any]:
    """What the tower would work out for each image. Its own sizes stay on the host."""
    side, merge = grid
    sizes = torch.tensor([[1, rows, columns]])
    indices, weights = vision_utils.get_vision_interpolation_indices_and_weights(
        sizes, num_grid_per_side=side, mode="bilinear", align_corners=True, spatial_merge_size=merge
    )
    return {
        "grid_thw": sizes,
        "interp_indices": indices.to(device),
        "interp_weights": weights.to(device),
        "position_ids": vision_utils.get_vision_position_ids(sizes, merge).to(device),
    }
