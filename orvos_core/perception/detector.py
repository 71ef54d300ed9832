"""DETR: boxes of COCO's classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from orvos_core.config.select import SelectConfig
from orvos_core.perception.vocabulary import NOUNS
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import Compiling, Int8
from orvos_core.runtime.hub import load_network
from orvos_core.runtime.pretrained import Pretrained
from orvos_core.types.geometry import Floats, Image

_MAX_ASPECT = 2.0
_UNTRAINED = {"hat", "shoe", "plate", "mirror", "window", "door"}
"""Everyday nouns for which COCO has an id, and no boxes."""

# The published weights name a timm ResNet. timm needs torchvision, which pins one exact torch
# and so would replace a robot's own build. transformers has the same ResNet under other names.
_TIMM_TO_TRANSFORMERS = {
    r"model\.conv1\.": "model.embedder.embedder.convolution.",
    r"model\.bn1\.": "model.embedder.embedder.normalization.",
    **{rf"\.layer{n + 1}\.": f".encoder.stages.{n}.layers." for n in range(4)},
    **{rf"\.conv{n + 1}\.": f".layer.{n}.convolution." for n in range(3)},
    **{rf"\.bn{n + 1}\.": f".layer.{n}.normalization." for n in range(3)},
    r"\.downsample\.0\.": ".shortcut.convolution.",
    r"\.downsample\.1\.": ".shortcut.normalization.",
}


class Detector:
    def __init__(self, config: SelectConfig, runtime: Runtime) -> None:
        self.model = model = Pretrained(config.detector, runtime, _load)
        # In int8 its decoder loses six points of average precision, and the rest loses none.
        int8 = Int8.on_photos(self._pixels, ".*decoder.*")
        self._body = model.graph(Detr, Compiling(int8, free_axes=((2, 3),)))
        self._heads = model.graph(DetrHeads, Compiling(exact=True))
        labels = model.settings(lambda network: network.config.id2label)
        self._columns = [int(i) for i, label in labels.items() if label in NOUNS]
        self._nouns = [NOUNS.index(label) for label in labels.values() if label in NOUNS]
        self.knows = np.isin(NOUNS, list(set(labels.values()) - _UNTRAINED))
        """Which of the everyday nouns it would detect."""
        self._side_px = config.detector_side_px

    def warm_up(self, rgb: Image) -> None:
        self._run(rgb)

    def detect(self, rgb: Image) -> tuple[Floats, Floats]:
        """Every box, and its probability of being each everyday noun."""
        boxes, chances = self.model.outputs.get((self._side_px, rgb), lambda: self._run(rgb))
        as_nouns = np.zeros((len(chances), len(NOUNS)), np.float32)
        as_nouns[:, self._nouns] = chances.cpu().numpy()[:, self._columns]
        return pixel_boxes(boxes, rgb), as_nouns

    def _run(self, rgb: Image) -> Sequence[Tensor]:
        return self._heads(*self._body(self._pixels(rgb)))

    def _pixels(self, rgb: Image) -> Tensor:
        height, width = rgb.shape[:2]
        scale = self._side_px / max(min(height, width), max(height, width) / _MAX_ASPECT)
        size = max(round(width * scale), 32), max(round(height * scale), 32)
        return self.model.runtime.pixels(rgb, size)


class Detr(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.model = network.model

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.model(pixels).last_hidden_state[0],)


class DetrHeads(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.boxes, self.classes = network.bbox_predictor, network.class_labels_classifier

    def forward(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return self.boxes(hidden).sigmoid(), self.classes(hidden).softmax(-1)


def _load(folder: str, runtime: Runtime) -> Any:
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    settings, _ = DetrConfig.get_config_dict(folder)
    options: dict[str, Any] = {}
    if settings.get("backbone") == "resnet50" and not settings.get("backbone_config"):
        del settings["backbone"]
        backbone = ResNetConfig(out_features=["stage4"])
        options = {
            "config": DetrConfig(**settings | {"backbone_config": backbone}),
            "key_mapping": _TIMM_TO_TRANSFORMERS,
        }
    return load_network(DetrForObjectDetection, folder, runtime, **options)


def pixel_boxes(centred: Tensor, rgb: Image) -> Floats:
    """From centres and sizes as shares of the image, to corners inside it."""
    centres, sizes = centred.float().cpu().split(2, dim=1)
    corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1).clamp(0, 1)
    return (corners * torch.tensor(rgb.shape[1::-1] * 2)).numpy()
