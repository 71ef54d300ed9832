"""Qwen3-VL.

Its outer model keeps position offsets between calls, which would leak from one stream to
another, so only the vision tower and the language model are called.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, Qwen3VLForConditionalGeneration

from orvos_core.geometry import Image
from orvos_core.model.backbones.base import (
    Backbone,
    Template,
    as_frame,
    flat,
    is_frame,
    length,
)
from orvos_core.model.runtime import HALF, Runtime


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

    def see(self, rgb: Image, size: tuple[int, int] | None = None) -> Tensor:
        """`size` is a width and a height in whole tokens' pixels."""
        config = self.vision.config
        patch, merge = config.patch_size, config.spatial_merge_size
        size = size or (self._side_px, self._side_px)
        columns, rows = (side // (patch * merge) for side in size)
        pixels = self._runtime.pixels(rgb, size, HALF, HALF)
        # Patches that merge into one token are neighbours, and a still is a repeated frame.
        video = pixels.expand(config.temporal_patch_size, -1, -1, -1)
        cells = video.reshape(-1, 3, rows, merge, patch, columns, merge, patch)
        patches = cells.permute(2, 5, 3, 6, 1, 0, 4, 7).reshape(rows * columns * merge**2, -1)
        grid = torch.tensor([[1, rows * merge, columns * merge]], device=pixels.device)
        output = self.vision(patches.to(self._runtime.dtype), grid)
        return as_frame([output.pooler_output, *output.deepstack_features], rows)

    def read(self, pieces: Sequence[Tensor], cache: DynamicCache, start: int) -> tuple[Tensor, int]:
        """Adds one sequence's pieces to `cache`. Gives the next token's logits and position."""
        sequence = torch.cat([flat(piece) for piece in pieces], dim=1)
        positions, extras = self._placement(pieces, torch.tensor([[start]]))
        output = self.language(
            None, None, positions.to(sequence.device), cache, sequence, use_cache=True, **extras
        )
        return self.head(output.last_hidden_state[0, -1]).float(), int(positions.max()) + 1

    def _placement(self, pieces: Sequence[Tensor], start: Tensor) -> tuple[Tensor, dict[str, Any]]:
        """Time, row and column for every token, and the frames' deeper levels."""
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
        positions = start + torch.cat(places, dim=1).to(start.device)[:, None]
        if not (frames := list(filter(is_frame, pieces))):
            return positions, {}
        visual = torch.cat([torch.full((length(p),), is_frame(p)) for p in pieces])
        deeper = [
            torch.cat([flat(frame, level) for frame in frames], dim=1).flatten(0, 1)
            for level in range(1, frames[0].shape[1])
        ]
        return positions, {
            "visual_pos_masks": visual.expand(len(start), -1),
            "deepstack_visual_embeds": deeper,
        }
