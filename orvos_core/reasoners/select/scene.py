"""What the two detectors make of one scene: boxes to consider, and a first opinion of any box."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from orvos_core.camera import Frame, Picture
from orvos_core.geometry import Box, Floats, Mask, box_ious
from orvos_core.reasoners.select.language.things import BACKDROP, NOUNS
from orvos_core.reasoners.select.naming import Name
from orvos_core.reasoners.select.perception.eyes import Eyes

_SAME_OBJECT_IOU = 0.55
_MIN_SIDE_PX = 4
_SURE_DETECTION = 0.8
_SURE_FINDING = -2.0
_MIN_FINDING = -4.0
_MAX_FINDINGS = 24
_MAX_NAMED_FINDINGS = 8
_BACKDROP_SHARE = 0.12
_NOTHING = -12.0


class Scene:
    def __init__(self, eyes: Eyes, picture: Picture) -> None:
        self._eyes = eyes
        self._area = picture.shape[0] * picture.shape[1]
        self._detections, self._classes = eyes.detector.detect(picture.rgb)
        self._chances = self._classes.sum(axis=1)
        self._findings = eyes.finder.find(picture.rgb)
        self._nouns = self._findings.logits(eyes.finder.nouns)
        self._named: dict[tuple[str, str], Floats] = {}
        self._nearby: dict[Box, Mask] = {}

    @classmethod
    def of(cls, eyes: Eyes, frame: Frame) -> "Scene":
        return frame.scene.shared(eyes, lambda: cls(eyes, frame.scene))

    def proposals(self, name: Name, min_objectness: float, extra: Iterable[Box] = ()) -> list[Box]:
        """Distinct boxes. Where two sources give one object, the surer one's box is kept."""
        return _distinct(
            [
                *_best(self._detections, self._chances, max(_SURE_DETECTION, min_objectness)),
                *(self._named_boxes(name) if name.text else ()),
                *extra,
                *self._everyday,
                *_best(self._detections, self._chances, min_objectness),
            ]
        )

    @cached_property
    def objects(self) -> list[Box]:
        """The boxes that surely hold something other than background."""
        detected = _best(self._detections, self._chances, _SURE_DETECTION)
        return [box for box in _distinct([*detected, *self._everyday]) if self.objectness(box) > 0]

    def objectness(self, box: Box) -> float:
        """Above 0 for a thing in its own right, and not furniture, a wall or clutter."""
        classes = self._detected(box)
        chance = float(classes.sum(axis=1).max(initial=0))
        nouns = self.nouns(box)
        fit = max(10 * (chance - _SURE_DETECTION), 2 * (max(nouns.values()) - _SURE_FINDING))
        is_backdrop = max(nouns, key=nouns.__getitem__) in BACKDROP
        return min(fit, -1) if is_backdrop and box.area > _BACKDROP_SHARE * self._area else fit

    def detected(self, box: Box, name: Name) -> float:
        """DETR's probability that the box is of the name. 0 where it has no such class."""
        labels = self._eyes.detector.labels
        weights = np.exp([name.nouns.get(label, _NOTHING) for label in labels])
        return float((self._detected(box) @ weights).max(initial=0))

    def found(self, box: Box, name: Name) -> float:
        """OWL-ViT's logit that the box is of the name."""
        return float(self._fits(name)[self._near(box)].max())

    def found_anywhere(self, name: Name) -> float:
        return float(self._fits(name).max())

    def found_within(self, box: Box, name: Name) -> float:
        """OWL-ViT's best logit for the name among the smaller boxes inside this one."""
        boxes, loose = self._findings.boxes, box.padded(box.width / 10, box.height / 10)
        inside = (boxes[:, :2] >= loose[:2]).all(axis=1) & (boxes[:, 2:] <= loose[2:]).all(axis=1)
        return float(self._fits(name)[inside & ~self._near(box)].max(initial=_NOTHING))

    def nouns(self, box: Box) -> dict[str, float]:
        """OWL-ViT's logit for each everyday noun."""
        return dict(zip(NOUNS, self._nouns[self._near(box)].max(axis=0).tolist(), strict=True))

    @cached_property
    def _everyday(self) -> list[Box]:
        return _best(self._findings.boxes, self._nouns.max(axis=1), _MIN_FINDING, _MAX_FINDINGS)

    def _named_boxes(self, name: Name) -> list[Box]:
        return _best(self._findings.boxes, self._fits(name), _MIN_FINDING, _MAX_NAMED_FINDINGS)

    def _fits(self, name: Name) -> Floats:
        if (texts := (name.text, name.with_looks)) not in self._named:
            own = self._findings.logits(self._eyes.finder.read(texts)).max(axis=1)
            weights = np.array([name.nouns.get(noun, _NOTHING) for noun in NOUNS], np.float32)
            as_noun = (self._nouns + weights).max(axis=1) - name.narrowing
            self._named[texts] = np.maximum(own, as_noun)
        return self._named[texts]

    def _near(self, box: Box) -> Mask:
        if box not in self._nearby:
            overlaps = box_ious(box, self._findings.boxes)
            self._nearby[box] = overlaps >= min(_SAME_OBJECT_IOU, overlaps.max())
        return self._nearby[box]

    def _detected(self, box: Box) -> Floats:
        return self._classes[box_ious(box, self._detections) >= _SAME_OBJECT_IOU]


def _best(boxes: Floats, scores: Floats, least: float, most: int | None = None) -> list[Box]:
    order = [i for i in np.argsort(-scores, kind="stable") if scores[i] >= least]
    return _distinct((Box(*boxes[i].tolist()) for i in order), most)


def _distinct(boxes: Iterable[Box], most: int | None = None) -> list[Box]:
    kept: list[Box] = []
    for box in boxes:
        if len(kept) == most:
            break
        is_new = all(box.iou(other) < _SAME_OBJECT_IOU for other in kept)
        if is_new and min(box.width, box.height) >= _MIN_SIDE_PX:
            kept.append(box)
    return kept
