"""Object proposals from DETR."""

from dataclasses import dataclass
from typing import Any

import torch
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Box, Image, bounds
from orvos_core.model.hub import load_network, pretrained
from orvos_core.model.runtime import Runtime

_SAME_OBJECT_IOU = 0.7
_MIN_SIDE_PX = 4
_MAX_ASPECT = 2.0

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


@dataclass(frozen=True)
class Proposal:
    box: Box
    objectness: float
    labels: dict[str, float]
    """Probability of each of the detector's classes, given that this is an object."""

    @property
    def label(self) -> str:
        return max(self.labels, key=self.labels.__getitem__)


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
        self._labels = {i: n for i, n in self._network.config.id2label.items() if n != "N/A"}
        self._side_px = config.detector_side_px
        self._min_objectness = config.min_objectness
        self._runtime = runtime

    @property
    def labels(self) -> list[str]:
        return list(self._labels.values())

    @torch.inference_mode()
    def propose(self, rgb: Image) -> list[Proposal]:
        """Distinct objects, the surest first."""
        height, width = rgb.shape[:2]
        scale = self._side_px / max(min(height, width), max(height, width) / _MAX_ASPECT)
        size = max(round(width * scale), 32), max(round(height * scale), 32)
        with self._runtime.autocast():
            hidden = self._network.model(self._runtime.pixels(rgb, size)).last_hidden_state[0]
        classes = self._network.class_labels_classifier(hidden.float())
        boxes = self._network.bbox_predictor(hidden.float()).sigmoid().tolist()
        objectness = (1 - classes.softmax(-1)[:, -1]).tolist()
        labels = classes[:, :-1].softmax(-1).tolist()

        kept: list[Proposal] = []
        for i in sorted(range(len(boxes)), key=lambda i: -objectness[i]):
            if objectness[i] < self._min_objectness:
                break
            x, y, w, h = boxes[i]
            box = Box(x, y, x, y).padded(w / 2, h / 2).scaled(width, height).intersect(bounds(rgb))
            if min(box.width, box.height) >= _MIN_SIDE_PX and all(
                box.iou(other.box) < _SAME_OBJECT_IOU for other in kept
            ):
                named = {name: labels[i][index] for index, name in self._labels.items()}
                kept.append(Proposal(box, objectness[i], named))
        return kept
