"""SmolVLM2."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import SmolVLMForConditionalGeneration

from orvos_core.geometry import Image
from orvos_core.paper.backbones.base import Backbone, Template, as_frame, length
from orvos_core.runtime.device import HALF, Runtime


class SmolVlm(Backbone):
    architecture = SmolVLMForConditionalGeneration
    template = Template(
        "<|im_start|>User:", "<fake_token_around_image>", "", "<end_of_utterance>\nAssistant:", " "
    )

    def __init__(self, model: Any, tokenizer: Any, side_px: int, runtime: Runtime) -> None:
        if side_px != (own := model.config.vision_config.image_size):
            raise ValueError(f"frame_side_px must be {own} for it, not {side_px}")
        super().__init__(model, model.model.text_model, tokenizer, side_px, runtime)
        self.vision = model.model.vision_model
        self.connector = model.model.connector

    def see(self, rgb: Image) -> Tensor:
        pixels = self._runtime.pixels(rgb, (self._side_px, self._side_px), HALF, HALF)
        patches = self.vision(pixels.to(self._runtime.dtype)).last_hidden_state
        return as_frame([self.connector(patches)[0]])

    def _positions(self, pieces: Sequence[Tensor], start: Tensor) -> Tensor:
        return start + torch.arange(sum(map(length, pieces)), device=start.device)
