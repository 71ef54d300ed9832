"""OWL-ViT: one pass gives boxes that any name can then be scored against."""

from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoTokenizer, OwlViTForObjectDetection

from orvos_core.geometry import Floats, Image
from orvos_core.model.cache import Outputs
from orvos_core.model.hub import load_network, pretrained
from orvos_core.model.runtime import Runtime
from orvos_core.reasoners.select.perception.detector import pixel_boxes

_MEAN = (0.48145466, 0.4578275, 0.40821073)
_STD = (0.26862954, 0.26130258, 0.27577711)
_REMEMBERED_TEXTS = 64


@dataclass(frozen=True)
class Findings:
    boxes: Floats
    directions: Tensor
    offsets: Tensor

    def logits(self, texts: Tensor) -> Floats:
        """Boxes by texts."""
        return (self.directions @ texts.T + self.offsets).cpu().numpy()


class Finder:
    def __init__(self, name: str, runtime: Runtime) -> None:
        with pretrained(name) as folder:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self._network = load_network(OwlViTForObjectDetection, folder, runtime)
            self._outputs = Outputs(folder, runtime)
        self._runtime = runtime
        self.read = lru_cache(_REMEMBERED_TEXTS)(self._read)

    def find(self, rgb: Image) -> Findings:
        boxes, directions, offsets = self._outputs.get((rgb,), lambda: self._run(rgb))
        return Findings(pixel_boxes(boxes, rgb), directions, offsets)

    @torch.inference_mode()
    def _run(self, rgb: Image) -> tuple[Tensor, Tensor, Tensor]:
        network, side = self._network, self._network.config.vision_config.image_size
        with self._runtime.autocast():
            grid = network.image_embedder(self._runtime.pixels(rgb, (side, side), _MEAN, _STD))[0]
        features, head = grid.float().flatten(1, 2), network.class_head
        scales = head.elu(head.logit_scale(features[0])) + 1
        return (
            network.box_predictor(features, grid.float())[0],
            normalize(head.dense0(features[0])) * scales,
            head.logit_shift(features[0]) * scales,
        )

    @torch.inference_mode()
    def _read(self, names: tuple[str, ...]) -> Tensor:
        model = self._network.owlvit
        tokens = self._tokenizer(
            [f"a photo of {name}" for name in names],
            padding=True,
            truncation=True,
            max_length=model.config.text_config.max_position_embeddings,
            split_special_tokens=True,
            return_tensors="pt",
        ).to(self._runtime.device)
        return normalize(model.text_projection(model.text_model(**tokens).pooler_output))
