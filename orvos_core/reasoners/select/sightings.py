"""The detectors' boxes, as the scene takes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from scipy.special import expit, softmax

from orvos_core.config.select import SelectConfig
from orvos_core.perception.crops import View
from orvos_core.perception.detections import Detections, distinct
from orvos_core.perception.models import PerceptionModels
from orvos_core.perception.observation import Observation
from orvos_core.perception.vocabulary import ARM_TEXTS
from orvos_core.tracking.objects import Crop
from orvos_core.tracking.sightings import Detection
from orvos_core.types.geometry import Box, Floats
from orvos_core.video.frames import Frame
from orvos_core.video.patches import own_colours

_ARM_LOGIT = -4.2
_MAX_ARM_SHARE = 0.45
_SAME_ARM_IOU = 0.55
_SURE_PERSON = 1.0
_THEIRS = 0.2
_FAINT_LOGIT = -6.0
_STANDS_OUT = 0.4
_MAX_STANDING_OUT = 8
_WEIGHED_FOR_CONTRAST = 60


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
            boxes = distinct(_arms(seen), kept=seen.detections.proposals(config.min_objectness))
            return distinct(_standing_out(seen, boxes), len(boxes) + _MAX_STANDING_OUT, kept=boxes)

        boxes = seen.picture.shared((models, "proposals"), propose)
        return cls(seen, boxes)

    @cached_property
    def faint(self) -> Floats:
        return self.seen.detections.faint_boxes(_FAINT_LOGIT)

    def detection(self, box: Box) -> Detection:
        detections = self.seen.detections
        scores, objectness = detections.class_scores(box), float(expit(detections.objectness(box)))
        classes = scores.detected if scores.is_sure else softmax(scores.logits)
        is_arm = not scores.is_sure and any(box.iou(arm) >= _SAME_ARM_IOU for arm in self._arms)
        return Detection(box, objectness, classes, detections.descriptor(box), is_arm)

    def evidence(self, box: Box) -> Detections:
        return self.seen.detections.around(box)

    def crop(self, box: Box) -> Crop:
        seen = Observation(self.seen.models, self.seen.picture)
        return Crop(seen.picture, box, lambda: seen.embedding(box, View.ALONE))

    @cached_property
    def _arms(self) -> list[Box]:
        """What passes for a robot's arm beside a person is more likely theirs, or in their hand."""
        detections = self.seen.detections
        people = [
            box
            for box in detections.objects
            if detections.class_scores(box).label in ("person", "hand")
            and detections.objectness(box) > _SURE_PERSON
        ]
        return [
            arm
            for arm in _arms(self.seen)
            if all(max(arm.share_inside(box), box.share_inside(arm)) < _THEIRS for box in people)
        ]


def _arms(seen: Observation) -> list[Box]:
    """Its box fits these names better than any other box does, though other names fit it better."""
    detections = seen.detections
    best = [detections.best_boxes(seen.logits(text), 1, _ARM_LOGIT) for text in ARM_TEXTS]
    return [
        box for boxes in best for box in boxes if box.area < _MAX_ARM_SHARE * detections.view.area
    ]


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
