"""What an object is and how it looks, from all the times that it was detected."""

from dataclasses import dataclass, replace
from weakref import WeakSet

import numpy as np

from orvos_core.perception.positions import position_in
from orvos_core.perception.vocabulary import BACKDROP, NOUNS, OF_A_PERSON
from orvos_core.tracking.objects import Crop, Look
from orvos_core.tracking.sightings import Detection, Sightings
from orvos_core.tracking.smoothing import moving_average, total_weight
from orvos_core.types.geometry import Box, Floats, Vector
from orvos_core.types.reservoir import Reservoir
from orvos_core.video.frames import Frame, Picture
from orvos_core.video.patches import Patch, own_colours

_CLASS_HALF_LIFE_S = 30.0
_COLOUR_HALF_LIFE_S = 1.0
_SAME_LOOK_COLOURS = 0.9
_SAME_LOOK_GROWTH = 1.6
_GROWN = 1.25
_FIRST_LOOKS = 3
_LOOKS_READ, _LOOKS_KEPT = 6, 12
_LOOK_PERIOD_S, _CROP_PERIOD_S = 0.5, 0.9
_STANDS_OUT = 0.35
"""The contrast that alone gives a box even odds of being a thing."""
_PLAIN_CONTRAST, _PLAIN_SCORE = 0.18, 0.4
_LOOSE_CONTRAST = 0.45
_NAMED_SCORE = 0.8
_ARM_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Sighting:
    """A detection, with all by which it is linked."""

    detection: Detection
    colours: Floats
    contrast: float
    patch: Patch
    place: Vector | None
    """In the fixed frame, if there is one."""
    is_proposal: bool

    @classmethod
    def of(cls, box: Box, seen: Sightings, frame: Frame, is_proposal: bool = True) -> "Sighting":
        looks = *own_colours(frame.keyframe, box), Patch(frame.keyframe, box)
        place = None if frame.spatial.fixed_pose() is None else position_in(box, frame)
        return cls(seen.detection(box), *looks, place, is_proposal)

    @property
    def box(self) -> Box:
        return self.detection.box

    @property
    def score(self) -> float:
        return max(self.detection.objectness, min(self.contrast / (2 * _STANDS_OUT), 0.75))


@dataclass(eq=False)
class _Kept:
    """A place in the reservoir. Its look is replaced, as earlier scenes still hold it."""

    look: Look


class Appearance:
    """Moving averages of its detections, and a reservoir of the looks that it has had."""

    def __init__(self, first: Sighting, time_s: float) -> None:
        self.colours, self.descriptor = first.colours, first.detection.descriptor
        self.class_scores = first.detection.class_scores
        self.score, self.contrast = first.score, first.contrast
        self.looks: tuple[Look, ...] = ()
        self.crop: Crop | None = None
        self.crop_s = self._look_s = -np.inf
        self._crop_colours, self._time_s = first.colours, time_s
        self._class_weight = self._colour_weight = self.arm_share = 0.0
        self.alone_share = 0.0
        """Of the time, how much it has been inside no other box."""
        self._is_arm_now = False
        self._reservoir: Reservoir[_Kept] = Reservoir(_LOOKS_READ, _LOOKS_KEPT)
        self._kept: WeakSet[_Kept] = WeakSet()

    @property
    def noun(self) -> str:
        return NOUNS[int(self.class_scores.argmax())]

    @property
    def is_mostly_an_arm(self) -> bool:
        return self.arm_share > _ARM_SHARE

    @property
    def seems_an_arm(self) -> bool:
        return self._is_arm_now or self.is_mostly_an_arm

    @property
    def is_plain(self) -> bool:
        """A thing in its own right, and not the background."""
        return (self.contrast >= _PLAIN_CONTRAST and self.score >= _PLAIN_SCORE) or self._is_named

    @property
    def is_plainly_loose(self) -> bool:
        """It looks too unlike an arm or a hand to be part of one."""
        return (self.contrast >= _LOOSE_CONTRAST or self._is_named) and self.noun not in OF_A_PERSON

    def add(self, found: Sighting, seen: Sightings, frame: Frame, is_obscured: bool) -> None:
        """A hand over it would only spoil a good crop."""
        self._average(found, frame.time_s)
        is_new_look = not self._resembles_crop(found)
        is_ripe = frame.time_s - self.crop_s >= _CROP_PERIOD_S or self._has_outgrown_crop(found)
        if not self.crop or (is_new_look and is_ripe and not is_obscured):
            self.renew_crop(found.box, seen, frame)
        is_due = is_new_look and frame.time_s - self._look_s >= _LOOK_PERIOD_S
        if is_due or self._reservoir.written < _FIRST_LOOKS:
            descriptor, evidence = found.detection.descriptor, seen.evidence(found.box)
            kept = _Kept(Look(found.box, found.colours, descriptor, evidence, self.crop))
            self._reservoir.append(kept)
            self._kept.add(kept)
            self.looks, self._look_s = self._read(), frame.time_s

    def note_alone(self, is_alone: bool) -> None:
        self.alone_share = moving_average(self.alone_share, float(is_alone), self._class_weight)

    def renew_crop(self, box: Box, seen: Sightings, frame: Frame) -> None:
        self.crop, self.crop_s = seen.crop(box), frame.time_s
        self._crop_colours = own_colours(frame.keyframe, box)[0]

    def keep_crops_of(self, pictures: set[Picture]) -> None:
        if self.crop and self.crop.picture not in pictures:
            self.crop = None
        for kept in self._kept:
            if kept.look.crop and kept.look.crop.picture not in pictures:
                kept.look = replace(kept.look, crop=None)
                self.looks = self._read()

    def _read(self) -> tuple[Look, ...]:
        return tuple(kept.look for kept in dict.fromkeys(self._reservoir.read()))

    @property
    def _is_named(self) -> bool:
        is_steady = self.class_scores.max() > 0.5 and self.noun not in BACKDROP
        return bool(self.score >= _NAMED_SCORE and is_steady)

    def _average(self, found: Sighting, time_s: float) -> None:
        detection, elapsed_s, self._time_s = found.detection, time_s - self._time_s, time_s
        total = self._class_weight = total_weight(self._class_weight, elapsed_s, _CLASS_HALF_LIFE_S)
        self.class_scores = moving_average(self.class_scores, detection.class_scores, total)
        self.score = moving_average(self.score, found.score, total)
        self.contrast = moving_average(self.contrast, found.contrast, total)
        self.arm_share = moving_average(self.arm_share, float(detection.may_be_arm), total)
        self._is_arm_now = detection.may_be_arm
        total = total_weight(self._colour_weight, elapsed_s, _COLOUR_HALF_LIFE_S)
        self._colour_weight = total
        self.colours = _unit(moving_average(self.colours, found.colours, total))
        self.descriptor = _unit(moving_average(self.descriptor, detection.descriptor, total))

    def _has_outgrown_crop(self, found: Sighting) -> bool:
        return not self.crop or found.box.area > _GROWN * self.crop.box.area

    def _resembles_crop(self, found: Sighting) -> bool:
        if not self.crop or found.colours @ self._crop_colours < _SAME_LOOK_COLOURS:
            return False
        smaller, larger = sorted([found.box.area, self.crop.box.area])
        return larger <= _SAME_LOOK_GROWTH * smaller


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.linalg.norm(vector)), 1e-9)
