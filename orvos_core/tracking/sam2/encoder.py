"""SAM 2's weights and its image features, which the tracker and the paper's network share."""

from typing import Any, NamedTuple

from torch import Tensor

from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import Compiling, Int8
from orvos_core.runtime.hub import load_network
from orvos_core.runtime.pretrained import Pretrained
from orvos_core.tracking.sam2 import hiera
from orvos_core.types.geometry import Box, Image, bounds
from orvos_core.video.frames import Picture


class Features(NamedTuple):
    """Maps at a sixteenth, a quarter and an eighth of the input's side."""

    coarse: Tensor
    finest: Tensor
    fine: Tensor


class Sam2Base:
    def __init__(self, name: str, side: int, runtime: Runtime) -> None:
        self.model = Pretrained(name, runtime, _load, side=side)
        self.side = side
        self.runtime = runtime
        int8 = Int8.on_photos(self._pixels, ".*neck.*", ".*fine.*")
        unrolls = runtime.int8 and self.model.settings(hiera.settings)["unrolls"]
        encoder = hiera.Sam2UnrolledEncoder if unrolls else hiera.Sam2Encoder
        self._encoder = self.model.graph(encoder, Compiling(int8))

    def features(self, picture: Picture, window: Box | None = None) -> Features:
        """Of the whole picture or a window in it, computed once for all who ask."""
        window = window or bounds(picture.rgb)
        return picture.shared((self, window), lambda: self.encode(picture.rgb[window.slices]))

    def encode(self, rgb: Image) -> Features:
        outputs = self.model.outputs
        return Features(*outputs.get((self.side, rgb), lambda: self._encoder(self._pixels(rgb))))

    def _pixels(self, rgb: Image) -> Tensor:
        return self.runtime.pixels(rgb, (self.side, self.side))


def _load(folder: str, runtime: Runtime, side: int) -> Any:
    from transformers import Sam2VideoConfig, Sam2VideoModel

    settings = Sam2VideoConfig.from_pretrained(folder)
    if settings.memory_attention_num_attention_heads != 1:
        raise ValueError("its memory attention has more than SAM 2's one head")
    settings.image_size = settings.prompt_encoder_config.image_size = side
    settings.vision_config.backbone_feature_sizes = [[side // n] * 2 for n in (4, 8, 16)]
    settings.memory_attention_rope_feat_sizes = [side // 16] * 2
    return load_network(Sam2VideoModel, folder, runtime, config=settings)
