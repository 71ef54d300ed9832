"""OWL-ViT: one pass gives boxes that any name can then be scored against."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import AutoTokenizer, OwlViTForObjectDetection

from orvos_core.geometry import Floats, Image
from orvos_core.perception.detector import pixel_boxes
from orvos_core.runtime.cache import Outputs
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import compile_graph
from orvos_core.runtime.hub import digest, load_network, pretrained
from orvos_core.runtime.store import Entry
from orvos_core.video.frames import Picture

_MEAN = (0.48145466, 0.4578275, 0.40821073)
_STD = (0.26862954, 0.26130258, 0.27577711)
_PROMPT = "a photo of {}"
_REMEMBERED_TEXTS = 64


@dataclass(frozen=True)
class OpenVocabBoxes:
    boxes: Floats
    directions: Floats
    offsets: Floats

    def logits(self, texts: Floats) -> Floats:
        """Boxes by texts."""
        return self.directions @ texts.T + self.offsets


class OwlVit(nn.Module):
    """All but the heads, whose boxes need float32."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.network.image_embedder(pixels)[0],)


class OpenVocabDetector:
    def __init__(self, name: str, nouns: tuple[str, ...], runtime: Runtime) -> None:
        with pretrained(name) as folder:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self._network = load_network(OwlViTForObjectDetection, folder, runtime)
            self._outputs = Outputs(folder, runtime)
        self._graph = compile_graph(OwlVit(self._network), folder, runtime)
        self._runtime = runtime
        entry = Entry("finder-nouns", (digest(folder), _PROMPT, nouns, str(runtime)))
        self.nouns = entry.get(lambda: self._read(nouns)).cpu().numpy().copy()
        self._known = {(noun,): row[None] for noun, row in zip(nouns, self.nouns, strict=True)}
        self._unknown = lru_cache(_REMEMBERED_TEXTS)(lambda names: self._read(names).cpu().numpy())

    def read(self, names: tuple[str, ...]) -> Floats:
        """A unit vector for each name."""
        return self._known[names] if names in self._known else self._unknown(names)

    def boxes_of(self, picture: Picture) -> OpenVocabBoxes:
        return picture.shared(self, lambda: self.find(picture.rgb))

    def find(self, rgb: Image) -> OpenVocabBoxes:
        boxes, directions, offsets = self._outputs.get((rgb,), lambda: self._run(rgb))
        return OpenVocabBoxes(
            pixel_boxes(boxes, rgb), directions.cpu().numpy(), offsets.cpu().numpy()
        )

    @torch.inference_mode()
    def _run(self, rgb: Image) -> tuple[Tensor, Tensor, Tensor]:
        network, side = self._network, self._network.config.vision_config.image_size
        (grid,) = self._graph(self._runtime.pixels(rgb, (side, side), _MEAN, _STD))
        features, head = grid.flatten(1, 2), network.class_head
        scales = head.elu(head.logit_scale(features[0])) + 1
        return (
            network.box_predictor(features, grid)[0],
            normalize(head.dense0(features[0])) * scales,
            head.logit_shift(features[0]) * scales,
        )

    @torch.inference_mode()
    def _read(self, names: tuple[str, ...]) -> Tensor:
        model = self._network.owlvit
        tokens = self._tokenizer(
            list(map(_PROMPT.format, names)),
            padding=True,
            truncation=True,
            max_length=model.config.text_config.max_position_embeddings,
            split_special_tokens=True,
            return_tensors="pt",
        ).to(self._runtime.device)
        return normalize(model.text_projection(model.text_model(**tokens).pooler_output))
