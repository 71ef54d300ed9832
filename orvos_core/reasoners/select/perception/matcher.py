"""SigLIP: how well a crop and a text go together, at a fraction of the judge's cost."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoTokenizer, SiglipModel

from orvos_core.geometry import Image
from orvos_core.model.cache import Outputs
from orvos_core.model.hub import load_network, pretrained
from orvos_core.model.runtime import Runtime
from orvos_core.reasoners.select.perception.views import square_pixels

_REMEMBERED_TEXTS = 512


class Matcher:
    def __init__(self, name: str, runtime: Runtime) -> None:
        with pretrained(name) as folder:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self._network = load_network(SiglipModel, folder, runtime, dtype=runtime.dtype)
            self._outputs = Outputs(folder, runtime)
        self._runtime = runtime
        self._scale = float(self._network.logit_scale.float().exp())
        self._bias = float(self._network.logit_bias)
        self._read = lru_cache(_REMEMBERED_TEXTS)(
            lambda text: self._outputs.get((text,), lambda: self._run_text(text))[0]
        )

    def look(self, crop: Image) -> Tensor:
        """A unit vector, which serves any description."""
        return self._outputs.get((crop,), lambda: self._run_image(crop))[0]

    def match(self, crop: Tensor, description: str) -> float:
        return float(crop @ self._read(f"a photo of {description}.")) * self._scale + self._bias

    @torch.inference_mode()
    def _run_image(self, crop: Image) -> list[Tensor]:
        pixels = square_pixels(crop, self._network.config.vision_config.image_size, self._runtime)
        return [normalize(self._network.vision_model(pixels).pooler_output.float())[0]]

    @torch.inference_mode()
    def _run_text(self, text: str) -> list[Tensor]:
        tokens = self._tokenizer(
            [text],
            padding="max_length",  # As in its training: the last place is the one that is read.
            truncation=True,
            max_length=self._network.config.text_config.max_position_embeddings,
            split_special_tokens=True,
            return_tensors="pt",
        ).input_ids.to(self._runtime.device)
        return [normalize(self._network.text_model(tokens).pooler_output.float())[0]]
