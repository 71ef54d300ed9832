"""OWL-ViT: one pass gives boxes that any name can then be scored against."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import normalize

from orvos_core.perception.detector import pixel_boxes
from orvos_core.perception.text_encoder import TextEncoder, tower_sizes
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import Compiling, Int8
from orvos_core.runtime.hub import load_network
from orvos_core.runtime.pretrained import Pretrained
from orvos_core.types.geometry import Floats, Image
from orvos_core.video.frames import Picture

_MEAN = (0.48145466, 0.4578275, 0.40821073)
_STD = (0.26862954, 0.26130258, 0.27577711)
_PROMPT = "a photo of {}"


@dataclass(frozen=True)
class OpenVocabBoxes:
    boxes: Floats
    directions: Floats
    offsets: Floats

    def logits(self, texts: Floats) -> Floats:
        """Boxes by texts."""
        return self.directions @ texts.T + self.offsets


class OpenVocabDetector:
    def __init__(self, name: str, nouns: tuple[str, ...], runtime: Runtime) -> None:
        self.model = model = Pretrained(name, runtime, _load)
        settings = model.settings(tower_sizes)
        self._side = settings["side"]
        self._body = model.graph(OwlVit, Compiling(Int8.on_photos(self._pixels)))
        self._heads = model.graph(OwlVitHeads, Compiling(exact=True))
        self._text = TextEncoder(model, OwlVitText, _PROMPT, settings["tokens"], nouns)
        self.nouns = self.read(nouns)

    def warm_up(self, rgb: Image) -> None:
        self._run(rgb)
        self._text.warm_up()

    def read(self, names: tuple[str, ...]) -> Floats:
        """A unit vector for each name."""
        return self._text.read(*names)

    def boxes_of(self, picture: Picture) -> OpenVocabBoxes:
        return picture.shared(self, lambda: self.find(picture.rgb))

    def find(self, rgb: Image) -> OpenVocabBoxes:
        boxes, directions, offsets = self.model.outputs.get((rgb,), lambda: self._run(rgb))
        return OpenVocabBoxes(
            pixel_boxes(boxes, rgb), directions.cpu().numpy(), offsets.cpu().numpy()
        )

    def _run(self, rgb: Image) -> Sequence[Tensor]:
        return self._heads(*self._body(self._pixels(rgb)))

    def _pixels(self, rgb: Image) -> Tensor:
        return self.model.runtime.pixels(rgb, (self._side, self._side), _MEAN, _STD)


class OwlVit(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.network.image_embedder(pixels)[0],)


class OwlVitHeads(OwlVit):
    def forward(self, grid: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        features, head = grid.flatten(1, 2), self.network.class_head
        scales = head.elu(head.logit_scale(features[0])) + 1
        return (
            self.network.box_predictor(features, grid)[0],
            normalize(head.dense0(features[0])) * scales,
            head.logit_shift(features[0]) * scales,
        )


class OwlVitText(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.text, self.projection = network.owlvit.text_model, network.owlvit.text_projection

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        return (self.projection(self.text(tokens).pooler_output),)


def _load(folder: str, runtime: Runtime) -> Any:
    from transformers import OwlViTForObjectDetection

    return load_network(OwlViTForObjectDetection, folder, runtime)
