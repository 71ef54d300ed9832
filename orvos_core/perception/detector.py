"""DETR: boxes of COCO's classes."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Floats, Image
from orvos_core.perception.vocabulary import NOUNS
from orvos_core.runtime.cache import Outputs
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import compile_graph
from orvos_core.runtime.hub import load_network, pretrained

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
        with pretrained(config.detector) as folder:
            settings, _ = DetrConfig.get_config_dict(folder)
            options: dict[str, Any] = {}
            if settings.get("backbone") == "resnet50" and not settings.get("backbone_config"):
                del settings["backbone"]
                backbone = ResNetConfig(out_features=["stage4"])
                options = {
                    "config": DetrConfig(**settings | {"backbone_config": backbone}),
                    "key_mapping": _TIMM_TO_TRANSFORMERS,
                }
            self._network = load_network(DetrForObjectDetection, folder, runtime, **options)
            self._outputs = Outputs(folder, runtime)
        self._graph = compile_graph(Detr(self._network.model), folder, runtime, sized=False)
        names = {i: n for i, n in self._network.config.id2label.items() if n != "N/A"}
        self._columns, labels = list(names), list(names.values())
        self._nouns = [NOUNS.index(label) if label in NOUNS else -1 for label in labels]
        self.knows = np.isin(NOUNS, list(set(labels) - _UNTRAINED))
        """Which of the everyday nouns it would detect."""
        self._side_px = config.detector_side_px
        self._runtime = runtime

    def detect(self, rgb: Image) -> tuple[Floats, Floats]:
        """Every box, and its probability of being each everyday noun."""
        boxes, chances = self._outputs.get((self._side_px, rgb), lambda: self._run(rgb))
        as_nouns = np.zeros((len(chances), len(NOUNS) + 1), np.float32)
        as_nouns[:, self._nouns] = chances.cpu().numpy()
        return pixel_boxes(boxes, rgb), as_nouns[:, :-1]

    @torch.inference_mode()
    def _run(self, rgb: Image) -> tuple[Tensor, Tensor]:
        height, width = rgb.shape[:2]
        scale = self._side_px / max(min(height, width), max(height, width) / _MAX_ASPECT)
        size = max(round(width * scale), 32), max(round(height * scale), 32)
        (hidden,) = self._graph(self._runtime.pixels(rgb, size))
        classes = self._network.class_labels_classifier(hidden).softmax(-1)
        return self._network.bbox_predictor(hidden).sigmoid(), classes[:, self._columns]


class Detr(nn.Module):
    """All but the heads, whose boxes need float32."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.model(pixels).last_hidden_state[0],)


def pixel_boxes(centred: Tensor, rgb: Image) -> Floats:
    """From centres and sizes as shares of the image, to corners inside it."""
    centres, sizes = centred.float().cpu().split(2, dim=1)
    corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=1).clamp(0, 1)
    return (corners * torch.tensor(rgb.shape[1::-1] * 2)).numpy()
