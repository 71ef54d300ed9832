"""SmolVLM2."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from transformers import SmolVLMForConditionalGeneration

from orvos_core.paper.backbones.base import Backbone, Template, as_frame, length
from orvos_core.perception.smolvlm import SmolVision, load_smolvlm
from orvos_core.runtime.device import HALF, Runtime
from orvos_core.runtime.graphs import Compiling, Graph, Int8, TorchGraph
from orvos_core.runtime.pretrained import Pretrained
from orvos_core.runtime.samples import sample_picture
from orvos_core.types.geometry import Image


class SmolVlm(Backbone):
    architecture = SmolVLMForConditionalGeneration
    template = Template(
        "<|im_start|>User:", "<fake_token_around_image>", "", "<end_of_utterance>\nAssistant:", " "
    )

    def __init__(self, model: Any, tokenizer: Any, side_px: int, runtime: Runtime) -> None:
        vision = model.config.vision_config
        token_px = vision.patch_size * model.config.scale_factor
        if side_px % token_px or side_px > vision.image_size:
            raise ValueError(
                f"frame_side_px must be a multiple of {token_px} up to {vision.image_size}, "
                f"not {side_px}"
            )
        super().__init__(model, model.model.text_model, tokenizer, side_px, runtime)
        self._vision: Graph
        if runtime.uses_openvino:
            stored = Pretrained(model.name_or_path, runtime, load_smolvlm)
            self._vision = stored.graph(SmolVision, Compiling(Int8()))
            self._vision.prepare(self._pixels(sample_picture()[0]))
            stored.release()
        else:
            self._vision = TorchGraph(SmolVision(model), replace(runtime, compiled=False))

    def see(self, rgb: Image) -> Tensor:
        return as_frame(self._vision(self._pixels(rgb)))

    def _pixels(self, rgb: Image) -> Tensor:
        return self._runtime.pixels(rgb, (self._side_px, self._side_px), HALF, HALF)

    def _positions(self, pieces: Sequence[Tensor], start: Tensor) -> Tensor:
        return start + torch.arange(sum(map(length, pieces)), device=start.device)
