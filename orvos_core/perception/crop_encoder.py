"""SigLIP: how well a crop and a text go together, at a fraction of the VLM's cost."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from orvos_core.perception.crops import square_pixels
from orvos_core.perception.text_encoder import TextEncoder, tower_sizes
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import Compiling, Int8
from orvos_core.runtime.hub import load_network
from orvos_core.runtime.pretrained import Pretrained
from orvos_core.types.geometry import Floats, Image

_PROMPT = "a photo of {}."


class CropEncoder:
    def __init__(self, name: str, nouns: tuple[str, ...], runtime: Runtime) -> None:
        self.model = model = Pretrained(name, runtime, _load)
        settings = model.settings(_settings)
        self._side, self._scale, self._bias = (settings[n] for n in ("side", "scale", "bias"))
        # With fixed scales, its outliers put an error of a quarter into the embedding.
        self._graph = model.graph(Siglip, Compiling(Int8()))
        self.batches = runtime.device.type == "cuda"
        """On a CPU a batch saves nothing, and the cascade skips many of its crops."""
        self._text = TextEncoder(model, SiglipText, _PROMPT, settings["tokens"], nouns)
        self.read = self._text.read
        """A unit vector for each text. Those given at the start cost nothing."""

    def warm_up(self, rgb: Image) -> None:
        self._run(rgb)
        self._text.warm_up()

    def look(self, crop: Image) -> Floats:
        """A unit vector, which serves any description."""
        return self.model.outputs.get((crop,), lambda: [self._run(crop)[0]])[0].cpu().numpy()

    def look_together(self, crops: Sequence[Image]) -> Floats:
        """As `look`, in one pass and with one wait for the device. Only if it `batches`."""
        return self._run(*crops).cpu().numpy()

    def logits(self, crop: Floats, texts: Floats) -> Floats:
        return np.asarray((texts @ crop) * self._scale + self._bias)

    def match(self, crop: Floats, *descriptions: str) -> float:
        """The logit of the description that fits best."""
        return float(self.logits(crop, self.read(*descriptions)).max())

    def _run(self, *crops: Image) -> Tensor:
        pixels = [square_pixels(crop, self._side, self.model.runtime) for crop in crops]
        return normalize(self._graph(torch.cat(pixels))[0])


class Siglip(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.vision = network.vision_model

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.vision(pixels).pooler_output,)


class SiglipText(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.text = network.text_model

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        return (self.text(tokens).pooler_output,)


def _settings(network: Any) -> dict[str, Any]:
    scale, bias = float(network.logit_scale.float().exp()), float(network.logit_bias)
    return tower_sizes(network) | {"scale": scale, "bias": bias}


def _load(folder: str, runtime: Runtime) -> Any:
    from transformers import SiglipModel

    return load_network(SiglipModel, folder, runtime, dtype=runtime.weights_dtype)
