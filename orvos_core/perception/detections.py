"""What the two detectors make of one picture: boxes to consider, and class scores for any box."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from orvos_core.perception.open_vocab import OpenVocabBoxes, OpenVocabDetector
from orvos_core.perception.tiles import SMALL_SHARE
from orvos_core.perception.vocabulary import BACKDROP, NOUNS
from orvos_core.types.geometry import Box, Floats, Mask, bounds, box_array, box_ious, pairwise_ious
from orvos_core.video.frames import Picture

NOTHING = -12.0
"""The logit where there is no box at all."""
_SAME_OBJECT_IOU = 0.55
_SAME_DETECTION_IOU = 0.75
"""DETR seldom gives a sure box twice, so two that overlap less than this are two objects."""
_MIN_SIDE_PX = 4
_SURE_DETECTION = 0.8
_SURE_LOGIT = -2.0
_MIN_LOGIT = -4.0
_MAX_EVERYDAY_BOXES = 24
_FAINT_DETECTION = 0.05
_KEPT_WITHIN = 6
_BACKDROP_SHARE = 0.12
_WHOLE_VIEW_SHARE = 0.6


class ClassScores(NamedTuple):
    """For each of the everyday nouns."""

    detected: Floats
    """DETR's probabilities; 0 where it has no such class."""
    logits: Floats
    """OWL-ViT's."""

    @property
    def is_sure(self) -> bool:
        return bool(self.detected.sum() >= _SURE_DETECTION)

    @property
    def label(self) -> str:
        return NOUNS[int((self.detected if self.is_sure else self.logits).argmax())]


@dataclass(frozen=True, eq=False)
class Detections:
    view: Box
    detected_boxes: Floats
    detected: Floats
    """Those boxes by everyday nouns."""
    open_vocab: OpenVocabBoxes
    noun_logits: Floats
    _near: dict[Box, Mask] = field(default_factory=dict, init=False)
    _within: dict[Box, Mask] = field(default_factory=dict, init=False)
    _scores: dict[Box, ClassScores] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, picture: Picture, boxes: Floats, chances: Floats, open_vocab: OpenVocabDetector
    ) -> "Detections":
        """`boxes` and `chances` are DETR's."""
        found = open_vocab.boxes_of(picture)
        logits = found.logits(open_vocab.nouns)
        return cls(bounds(picture.rgb), boxes, chances, found, logits)

    def with_tile(self, window: Box, tile: "Detections") -> "Detections":
        """With the small objects that a closer look at one window has found."""

        def small(boxes: Floats) -> Mask:
            is_small = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) < SMALL_SHARE * max(self.view)
            is_whole = (boxes[:, :2] > 1).all(1) & (boxes[:, 2:] + 1 < tile.view[2:]).all(1)
            return np.asarray(is_whole & is_small)

        shift, own, other = np.array(window[:2] * 2, np.float32), self.open_vocab, tile.open_vocab
        detected, found = small(tile.detected_boxes), small(other.boxes)
        return Detections(
            self.view,
            np.vstack([self.detected_boxes, tile.detected_boxes[detected] + shift]),
            np.vstack([self.detected, tile.detected[detected]]),
            OpenVocabBoxes(
                np.vstack([own.boxes, other.boxes[found] + shift]),
                np.vstack([own.directions, other.directions[found]]),
                np.vstack([own.offsets, other.offsets[found]]),
            ),
            np.vstack([self.noun_logits, tile.noun_logits[found]]),
        )

    def proposals(self, min_objectness: float, named: Iterable[Box] = ()) -> list[Box]:
        """Distinct boxes. Where two sources give one object, the surer one's box is kept."""
        sure = self._detected(max(_SURE_DETECTION, min_objectness), _SAME_DETECTION_IOU)
        return distinct([*named, *self._everyday, *self._detected(min_objectness)], kept=sure)

    def best_boxes(self, logits: Floats, most: int, least: float = _MIN_LOGIT) -> list[Box]:
        """The likeliest of OWL-ViT's, given a logit for each."""
        return distinct(_ranked(self.open_vocab.boxes, logits, least), most)

    @cached_property
    def objects(self) -> list[Box]:
        """The boxes that surely hold something other than background."""
        boxes = distinct([*self._detected(_SURE_DETECTION), *self._everyday])
        return [box for box in boxes if self.objectness(box) > 0]

    @cached_property
    def best_logits(self) -> Floats:
        """For each of OWL-ViT's boxes, of the everyday noun that fits it best."""
        return np.asarray(self.noun_logits.max(axis=1))

    def faint_boxes(self, least_logit: float) -> Floats:
        """Of both detectors, however many there are to an object."""
        boxes = np.vstack(
            [
                self.open_vocab.boxes[self.best_logits >= least_logit],
                self.detected_boxes[self._confidences >= _FAINT_DETECTION],
            ]
        )
        return np.asarray(boxes[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= _MIN_SIDE_PX])

    def around(self, box: Box) -> "Detections":
        """Only what tells of this box."""
        inside = np.flatnonzero(self.within(box))
        inside = inside[np.argsort(-self.best_logits[inside])[:_KEPT_WITHIN]]
        rows = np.concatenate([np.flatnonzero(self.near(box)), inside])
        own = self.open_vocab
        found = OpenVocabBoxes(own.boxes[rows], own.directions[rows], own.offsets[rows])
        detected = self.class_scores(box).detected[None]
        return Detections(self.view, box_array([box]), detected, found, self.noun_logits[rows])

    def descriptor(self, box: Box) -> Floats:
        """OWL-ViT's embedding of it, as a unit vector."""
        rows = np.flatnonzero(self.near(box))
        direction = self.open_vocab.directions[rows[self.best_logits[rows].argmax()]]
        return np.asarray(direction / np.linalg.norm(direction))

    def class_scores(self, box: Box) -> ClassScores:
        if box not in self._scores:
            chances = self._confidences * (box_ious(box, self.detected_boxes) >= _SAME_OBJECT_IOU)
            surest = self.detected[chances.argmax()] * chances.any()
            self._scores[box] = ClassScores(surest, self.noun_logits[self.near(box)].max(axis=0))
        return self._scores[box]

    def objectness(self, box: Box) -> float:
        """Log odds of a thing in its own right, and not furniture, a wall or clutter."""
        scores, share = self.class_scores(box), box.area / self.view.area
        detected = 10 * (float(scores.detected.sum()) - _SURE_DETECTION)
        odds = max(detected, 2 * (float(scores.logits.max()) - _SURE_LOGIT))
        is_backdrop = scores.label in BACKDROP and share > _BACKDROP_SHARE
        return (
            min(odds, -4) if is_backdrop or (share > _WHOLE_VIEW_SHARE and detected < 0) else odds
        )

    def logits(self, texts: Floats) -> Floats:
        """For each of OWL-ViT's boxes, of the text that fits it best."""
        return np.asarray(self.open_vocab.logits(texts).max(axis=1))

    def near(self, box: Box) -> Mask:
        """Which of OWL-ViT's boxes are this one."""
        if box not in self._near:
            overlaps = box_ious(box, self.open_vocab.boxes)
            self._near[box] = overlaps >= min(_SAME_OBJECT_IOU, overlaps.max())
        return self._near[box]

    def within(self, box: Box) -> Mask:
        """Which of them are smaller ones inside it."""
        if box not in self._within:
            (x0, y0, x1, y1), loose = (
                self.open_vocab.boxes.T,
                box.padded(box.width / 10, box.height / 10),
            )
            inside = (x0 >= loose.x0) & (y0 >= loose.y0) & (x1 <= loose.x1) & (y1 <= loose.y1)
            self._within[box] = inside & ~self.near(box)
        return self._within[box]

    def touching(self, box: Box) -> Mask:
        """Which of them overlap it."""
        return box_ious(box, self.open_vocab.boxes) > 0

    @cached_property
    def _confidences(self) -> Floats:
        return np.asarray(self.detected.sum(axis=1))

    @cached_property
    def _everyday(self) -> list[Box]:
        return self.best_boxes(self.best_logits, _MAX_EVERYDAY_BOXES)

    def _detected(self, least: float, iou: float = _SAME_OBJECT_IOU) -> list[Box]:
        return distinct(_ranked(self.detected_boxes, self._confidences, least), iou=iou)


def _ranked(boxes: Floats, scores: Floats, least: float) -> Iterable[Box]:
    order = np.argsort(-scores, kind="stable")
    return (Box(*corners) for corners in boxes[order[scores[order] >= least]].tolist())


def distinct(
    boxes: Iterable[Box],
    most: int | None = None,
    iou: float = _SAME_OBJECT_IOU,
    kept: Sequence[Box] = (),
) -> list[Box]:
    """`kept`, and then each box that overlaps no earlier one by `iou`."""
    rest = [box for box in boxes if min(box.width, box.height) >= _MIN_SIDE_PX]
    is_new = (pairwise_ious(box_array(rest), box_array(kept)) < iou).all(axis=1)
    rest = [rest[i] for i in np.flatnonzero(is_new)]
    rectangles = [(box.x0, box.y0, box.width, box.height) for box in rest]
    chosen = cv2.dnn.NMSBoxes(rectangles, list(range(len(rest), 0, -1)), 0, iou)
    return [*kept, *(rest[i] for i in chosen)][:most]
