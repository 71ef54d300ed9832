"""The detectors' boxes, as the scene takes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, softmax

from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Box, Floats, Mask
from orvos_core.perception.crops import View
from orvos_core.perception.detections import Detections, distinct
from orvos_core.perception.models import PerceptionModels
from orvos_core.perception.observation import Observation
from orvos_core.perception.vocabulary import AGENTS, ARM_TEXTS, NOUNS
from orvos_core.scene.objects import Crop
from orvos_core.scene.sightings import Detection
from orvos_core.video.frames import Frame
from orvos_core.video.patches import own_colours

_ARM_LOGIT = -4.2
_SAME_ARM_IOU = 0.6
_FAINT_LOGIT = -6.0
_STANDS_OUT = 0.4
_MAX_STANDING_OUT = 8
_WEIGHED_FOR_CONTRAST = 60
_OWN_BODY_SHARE = 0.5
_ARM_SCORES = np.array([noun == "robot arm" for noun in NOUNS], np.float32)


@dataclass(frozen=True, eq=False)
class NetworkSightings:
    seen: Observation
    proposals: Sequence[Box]

    @classmethod
    def everyday(
        cls,
        models: PerceptionModels,
        config: SelectConfig,
        frame: Frame,
        interrupt: Callable[[], object],
    ) -> "NetworkSightings":
        """What any query would see: everyday things, a robot's arm, and what stands out."""
        seen = Observation.of(models, frame.keyframe)
        seen.detect(interrupt=interrupt)

        def propose() -> list[Box]:
            boxes = seen.detections.proposals(config.min_objectness, _arms(seen))
            return distinct(_standing_out(seen, boxes), len(boxes) + _MAX_STANDING_OUT, kept=boxes)

        boxes = seen.picture.shared((models, "proposals"), propose)
        return cls(seen, [box for box in boxes if not is_own_body(box, frame.self_mask)])

    @cached_property
    def faint(self) -> Floats:
        return self.seen.detections.faint_boxes(_FAINT_LOGIT)

    def detection(self, box: Box) -> Detection:
        detections = self.seen.detections
        scores, objectness = detections.class_scores(box), float(expit(detections.objectness(box)))
        classes = scores.detected if scores.is_sure else softmax(scores.logits)
        is_agent = scores.label in AGENTS and objectness > 0.2
        if any(box.iou(arm) >= _SAME_ARM_IOU for arm in self._arms) and not scores.is_sure:
            classes, is_agent = _ARM_SCORES, True
        return Detection(box, objectness, classes, detections.descriptor(box), is_agent)

    def evidence(self, box: Box) -> Detections:
        return self.seen.detections.around(box)

    def crop(self, box: Box) -> Crop:
        seen = Observation(self.seen.models, self.seen.picture)
        return Crop(seen.picture, box, lambda: seen.embedding(box, View.ALONE).cpu().numpy())

    @cached_property
    def _arms(self) -> list[Box]:
        return _arms(self.seen)


def is_own_body(box: Box, self_mask: Mask | None) -> bool:
    """Whether the robot covers most of the box's middle."""
    if self_mask is None:
        return False
    middle = box.padded(-box.width / 5, -box.height / 5)
    return bool(self_mask[middle.slices].mean() > _OWN_BODY_SHARE)


def _arms(seen: Observation) -> list[Box]:
    """Its box fits these names better than any other box does, though other names fit it better."""
    logits = np.maximum.reduce([seen.logits(text) for text in ARM_TEXTS])
    return seen.detections.best_boxes(logits, 1, _ARM_LOGIT)


def _standing_out(seen: Observation, known: Sequence[Box]) -> list[Box]:
    """Plain things such as toy blocks have faint boxes, and colours unlike those around them."""
    detections = seen.detections
    faint = detections.best_boxes(detections.best_logits, _WEIGHED_FOR_CONTRAST, _FAINT_LOGIT + 0.5)
    contrast = {box: own_colours(seen.picture, box)[1] for box in distinct(faint, kept=known)}
    standing = [box for box in contrast if contrast[box] >= _STANDS_OUT]
    wholes = [
        b for b in standing if not any(b is not o and b.share_inside(o) > 0.8 for o in standing)
    ]
    return sorted(wholes, key=lambda box: -contrast[box])
