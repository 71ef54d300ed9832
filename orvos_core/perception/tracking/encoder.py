"""SAM 2's weights and its image features, which the tracker and the paper's network share."""

from typing import Any, NamedTuple

from torch import Tensor, nn
from transformers import Sam2VideoConfig, Sam2VideoModel

from orvos_core.geometry import Box, Image, bounds
from orvos_core.runtime.cache import Outputs
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import Graph, compile_graph
from orvos_core.runtime.hub import load_network, pretrained
from orvos_core.video.frames import Picture


class Features(NamedTuple):
    """Maps at a sixteenth, a quarter and an eighth of the input's side."""

    coarse: Tensor
    finest: Tensor
    fine: Tensor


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
        self._folder = folder
        self._encoder = self.compile(Sam2Encoder(self.net))

    def compile(self, part: nn.Module) -> Graph:
        return compile_graph(part, self._folder, self.runtime)

    def features(self, picture: Picture, window: Box | None = None) -> Features:
        """Of the whole picture or a window in it, computed once for all who ask."""
        window = window or bounds(picture.rgb)
        return picture.shared((self, window), lambda: self.encode(picture.rgb[window.slices]))

    def encode(self, rgb: Image) -> Features:
        size = self.side, self.side
        return Features(
            *self._outputs.get((size, rgb), lambda: self._encoder(self.runtime.pixels(rgb, size)))
        )


class Sam2Encoder(nn.Module):
    def __init__(self, net: Any) -> None:
        super().__init__()
        self.encoder = net.vision_encoder
        self.finest, self.fine = net.mask_decoder.conv_s0, net.mask_decoder.conv_s1

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        finest, fine, coarse = self.encoder(pixels, return_dict=True).fpn_hidden_states
        return coarse, self.finest(finest), self.fine(fine)
