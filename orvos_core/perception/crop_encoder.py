"""SigLIP: how well a crop and a text go together, at a fraction of the VLM's cost."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import AutoTokenizer, SiglipModel

from orvos_core.geometry import Floats, Image
from orvos_core.perception.crops import square_pixels
from orvos_core.runtime.cache import Outputs
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import compile_graph
from orvos_core.runtime.hub import digest, load_network, pretrained
from orvos_core.runtime.store import Entry

_PROMPT = "a photo of {}."
_REMEMBERED_TEXTS = 512


class Siglip(nn.Module):
    def __init__(self, vision: nn.Module) -> None:
        super().__init__()
        self.vision = vision

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.vision(pixels).pooler_output,)


class CropEncoder:
    def __init__(self, name: str, nouns: tuple[str, ...], runtime: Runtime) -> None:
        with pretrained(name) as folder:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self._network = load_network(SiglipModel, folder, runtime, dtype=runtime.dtype)
            self._outputs = Outputs(folder, runtime)
        self._graph = compile_graph(Siglip(self._network.vision_model), folder, runtime)
        self._runtime = runtime
        self._scale = float(self._network.logit_scale.float().exp())
        self._bias = float(self._network.logit_bias)
        self._read = lru_cache(_REMEMBERED_TEXTS)(
            lambda text: self._outputs.get((text,), lambda: self._run_texts((text,)))[0][0]
        )
        entry = Entry("matcher-nouns", (digest(folder), _PROMPT, nouns, str(runtime)))
        table = entry.get(lambda: self._run_texts(nouns)[0]).to(runtime.device, copy=True)
        self._known = dict(zip(nouns, table, strict=True))
        self.read = lru_cache(_REMEMBERED_TEXTS)(self._read_all)
        """A unit vector for each text. Those given at the start cost nothing."""

    def look(self, crop: Image) -> Tensor:
        """A unit vector, which serves any description."""
        return self._outputs.get((crop,), lambda: self._run_image(crop))[0]

    def _read_all(self, *texts: str) -> Tensor:
        return torch.stack([self._known[t] if t in self._known else self._read(t) for t in texts])

    def logits(self, crop: Tensor, texts: Tensor) -> Floats:
        return ((texts @ crop) * self._scale + self._bias).cpu().numpy()

    def match(self, crop: Tensor, *descriptions: str) -> float:
        """The logit of the description that fits best."""
        return float(self.logits(crop, self.read(*descriptions)).max())

    @torch.inference_mode()
    def _run_image(self, crop: Image) -> list[Tensor]:
        pixels = square_pixels(crop, self._network.config.vision_config.image_size, self._runtime)
        return [normalize(self._graph(pixels)[0])[0]]

    @torch.inference_mode()
    def _run_texts(self, texts: tuple[str, ...]) -> list[Tensor]:
        tokens = self._tokenizer(
            list(map(_PROMPT.format, texts)),
            padding="max_length",  # As in its training: the last place is the one that is read.
            truncation=True,
            max_length=self._network.config.text_config.max_position_embeddings,
            split_special_tokens=True,
            return_tensors="pt",
        ).input_ids.to(self._runtime.device)
        return [normalize(self._network.text_model(tokens).pooler_output.float())]
