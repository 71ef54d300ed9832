"""SAM 2's weights and its image features, which the tracker and the paper's network share."""

from dataclasses import dataclass

import torch
from torch import Tensor
from transformers import Sam2VideoConfig, Sam2VideoModel

from orvos_core.camera import Frame
from orvos_core.geometry import Image
from orvos_core.model.cache import Outputs
from orvos_core.model.hub import load_network, pretrained
from orvos_core.model.runtime import Runtime


@dataclass(frozen=True)
class Features:
    fine: list[Tensor]
    """Maps at a quarter and an eighth of the input's side."""
    coarse: Tensor
    """Tokens at a sixteenth."""
    positions: Tensor


class Sam2Base:
    def __init__(self, name: str, side: int, runtime: Runtime) -> None:
        with pretrained(name) as folder:
            settings = Sam2VideoConfig.from_pretrained(folder)
            settings.image_size = settings.prompt_encoder_config.image_size = side
            settings.vision_config.backbone_feature_sizes = [[side // n] * 2 for n in (4, 8, 16)]
            settings.memory_attention_rope_feat_sizes = [side // 16] * 2
            self.net = load_network(Sam2VideoModel, folder, runtime, config=settings)
            self._outputs = Outputs(folder, runtime)
        self.side = side
        self.runtime = runtime
        self.grid_positions: Tensor = self.net.get_image_wide_positional_embeddings()

    def features(self, frame: Frame) -> Features:
        return frame.shared(self, lambda: self.encode(frame.rgb))

    @torch.no_grad()
    def encode(self, rgb: Image) -> Features:
        *fine, coarse, positions = self._outputs.get((self.side, rgb), lambda: self._encode(rgb))
        return Features([as_map(level) for level in fine], coarse.float(), positions.float())

    def _encode(self, rgb: Image) -> list[Tensor]:
        pixels = self.runtime.pixels(rgb, (self.side, self.side))
        with self.runtime.autocast():
            output = self.net.get_image_features(pixels, return_dict=True)
        return [*output.fpn_hidden_states, output.fpn_position_encoding[-1]]


def as_map(tokens: Tensor) -> Tensor:
    """(side * side) x 1 x C to 1 x C x side x side."""
    side = round(len(tokens) ** 0.5)
    return tokens.permute(1, 2, 0).reshape(1, -1, side, side)
