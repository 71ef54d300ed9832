"""The numbers that say whether one object fits one description."""

import math
from collections.abc import Callable, Hashable, MutableMapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from orvos_core.perception.colours import (
    COLOURS,
    HUES,
    OWN_COLOUR_TEXTS,
    WORN_COLOUR_TEXTS,
    colour_shares,
)
from orvos_core.perception.crops import View
from orvos_core.perception.detections import NOTHING, ClassScores, Detections
from orvos_core.perception.observation import Observation
from orvos_core.perception.vocabulary import NOUN_TEXTS, SEX_TEXTS
from orvos_core.reasoners.select.wording import Wording
from orvos_core.tracking.objects import Crop
from orvos_core.types.geometry import Box, Floats

T = TypeVar("T")
_MAX_LEAD = 6.0
_SHARP_SIDE_PX = 128
_LIKELY_RIVALS = 5
_GOOD_MATCH = -4.0
_TRACE_SHARE = 0.02
_ALIKE = [{"white", "grey"}, {"black", "grey"}]
"""Light and shade turn one into the other."""


Readings = dict[Hashable, Any]
"""What the networks have made of a crop."""


class Evidence(NamedTuple):
    """What the detectors made of one box, for one kind."""

    classes: ClassScores
    objectness: float
    area: float
    found: float
    best_found: float
    """OWL-ViT's logit for the kind here, and on the box that fits it best."""
    found_within: float
    strength: float
    """Only to compare the looks of one object."""

    @classmethod
    def of(cls, seen: Observation, shown: Detections, wording: Wording, box: Box) -> "Evidence":
        """`shown` is this picture's detections, or the part that was kept of an earlier one's."""
        everywhere = kind_logits(seen, wording)
        logits = everywhere if shown is seen.detections else _kind_logits(seen, shown, wording)
        classes, found = shown.class_scores(box), float(logits[shown.near(box)].max())
        rival = float((classes.logits + wording.rivals).max())
        strength = found + (found - rival) / 2 + 4 * float(classes.detected @ np.exp(wording.nouns))
        inside = float(logits[shown.within(box)].max(initial=NOTHING))
        best = max(float(everywhere.max()), found)
        return cls(classes, shown.objectness(box), box.area, found, best, inside, strength)


@dataclass(frozen=True)
class GateFeatures:
    """Each public method but `value` is a feature."""

    seen: Observation
    wording: Wording
    box: Box
    evidence: Evidence
    clearest: Crop
    """Those two show its kind, and may be from its past."""
    crop: Crop
    readings: MutableMapping[Crop, Readings]
    verdicts: dict[str, float]
    """The VLM's on this object. They are too slow to ask for again with every new crop."""
    interrupt: Callable[[], object]
    _values: dict[str, float] = field(default_factory=dict)

    def value(self, name: str) -> float:
        if name not in self._values:
            self._values[name] = float(getattr(self, name)())
        return self._values[name]

    def objectness(self) -> float:
        return self.evidence.objectness

    def confidence(self) -> float:
        """DETR's, in any class."""
        return float(self._classes.detected.sum())

    def detected(self) -> float:
        """DETR's probability of the kind."""
        return float(self._classes.detected @ np.exp(self.wording.nouns - self.wording.narrowing))

    def missed(self) -> float:
        """DETR knows the kind, and does not see it here."""
        knows = np.exp(self.wording.nouns[self.seen.models.detector.knows].max(initial=NOTHING))
        return float(knows * (1 - self._classes.detected @ (self.wording.nouns > NOTHING)))

    def akin(self) -> float:
        return float(self._classes.detected @ self.wording.akin)

    def found(self) -> float:
        """OWL-ViT's logit for the kind."""
        return self.evidence.found

    def found_lead(self) -> float:
        return _lead(self.found(), (self._classes.logits + self.wording.rivals).max())

    def found_rank(self) -> float:
        """Against the box that fits the kind best."""
        return self.found() - self.evidence.best_found

    def found_within(self) -> float:
        """How much better something inside it fits: a crop of a table passes for its cup."""
        return max(self.evidence.found_within - self.found(), 0)

    def blur(self) -> float:
        return max(math.log(_SHARP_SIDE_PX / self.evidence.area**0.5), 0)

    def matched(self) -> float:
        """SigLIP's logit for the kind."""
        as_noun = self._kind_similarities(*NOUN_TEXTS) + self.wording.nouns
        (own,) = self._kind_similarities(self.wording.kind)
        return float(max(own, as_noun.max() - self.wording.narrowing))

    def matched_lead(self) -> float:
        likely = np.argsort(self._classes.logits + self.wording.rivals)[-_LIKELY_RIVALS:]
        return _lead(self.matched(), self._kind_similarities(*NOUN_TEXTS)[likely].max())

    def matched_first(self) -> float:
        """Its lead over every other everyday noun. It tells most where detectors are at a loss."""
        rivals = self._kind_similarities(*NOUN_TEXTS) + self.wording.rivals
        return max(_lead(self.matched(), rivals.max()), 0)

    def matched_well(self) -> float:
        return max(self.matched() - _GOOD_MATCH, 0)

    def purpose_fit(self) -> float:
        return float(self._kind_similarities(self.wording.kind)[0])

    def verified(self) -> float:
        return self._ask(self.clearest, self.wording.kind)

    def traits_found(self) -> float:
        """What the traits add to OWL-ViT's logit for the kind."""
        near = self.seen.detections.near(self.box)
        whole, kind = (
            self.seen.logits(t)[near].max() for t in (self.wording.whole, self.wording.kind)
        )
        return _lead(whole, kind)

    def traits_fit(self) -> float:
        return float(self._similarities(View.CLOSE, self.wording.whole)[0])

    def traits_similarity(self) -> float:
        return (
            self.traits_fit() + float(self._similarities(View.ALONE, self.wording.whole)[0])
        ) / 2

    def traits_gain(self) -> float:
        """What the traits add to SigLIP's logit for the kind."""
        return _lead(self.traits_fit(), self._similarities(View.CLOSE, self.wording.kind)[0])

    def traits_verified(self) -> float:
        return self._ask(self.crop, self.wording.whole)

    def contradicted(self) -> float:
        """By how much it looks more like the opposite of a state that is named."""
        fits = ((self._similarities(View.CLOSE, *texts), by) for *texts, by in self.wording.states)
        return max([0, *(float(opposite - own) - allowance for (own, opposite), allowance in fits)])

    def sex_lead(self) -> float:
        if (sex := self.wording.sex) is None:
            return 0
        fits = self._similarities(View.ALONE, *SEX_TEXTS)
        return min(_lead(fits[sex], fits[1 - sex]), 1)

    def mentions(self) -> float:
        return float(bool(self.wording.mentioned))

    def mentioned(self) -> float:
        """OWL-ViT's logit, around it, for the least likely of the things that its details name."""
        box, detections = self.box, self.seen.detections
        logits = detections.noun_logits[detections.touching(box)].max(axis=0, initial=NOTHING)
        return min((float((logits + nouns).max()) for nouns in self.wording.mentioned), default=0)

    def own_colour(self) -> float:
        return float(bool(self.wording.own_colours))

    def own_colour_lead(self) -> float:
        return self._colour_lead(self.wording.own_colours, OWN_COLOUR_TEXTS)

    def own_colour_share(self) -> float:
        return self._colour_share(self.wording.own_colours)

    def worn_colour(self) -> float:
        return float(bool(self.wording.worn_colours))

    def worn_colour_lead(self) -> float:
        return self._colour_lead(self.wording.worn_colours, WORN_COLOUR_TEXTS)

    def worn_colour_share(self) -> float:
        return self._colour_share(self.wording.worn_colours)

    def colour_in_box(self) -> float:
        """A hint that takes no network: the log share of the colours named, in its box's middle."""
        if not (named := [*self.wording.own_colours, *self.wording.worn_colours]):
            return 0
        middle = self.crop.picture.rgb[self.crop.box.middle.slices]
        return math.log(colour_shares(middle.reshape(-1, 3))[named].min() + _TRACE_SHARE)

    def colour_lacking(self) -> float:
        """Up to 1, where it has next to no pixel of a hue that is named."""
        named = [*self.wording.own_colours, *self.wording.worn_colours]
        hues = [colour for colour in named if COLOURS[colour] in HUES]
        return max(1 - float(self._shares[hues].min()) / _TRACE_SHARE, 0) if hues else 0

    @property
    def _classes(self) -> ClassScores:
        return self.evidence.classes

    def _remembered(self, crop: Crop, key: Hashable, read: Callable[[Observation, Box], T]) -> T:
        readings = self.readings.setdefault(crop, {})
        if key not in readings:
            self.interrupt()
            readings[key] = read(Observation(self.seen.models, crop.picture), crop.box)
        return cast(T, readings[key])

    def _similarities(self, view: View, *texts: str, crop: Crop | None = None) -> Floats:
        encoder, embed = self.seen.models.encoder, partial(Observation.embedding, view=view)
        return encoder.logits(
            self._remembered(crop or self.crop, view, embed), encoder.read(*texts)
        )

    def _kind_similarities(self, *texts: str) -> Floats:
        return self._similarities(View.ALONE, *texts, crop=self.clearest)

    def _ask(self, crop: Crop, text: str) -> float:
        if text not in self.verdicts:
            self.verdicts[text] = self._remembered(
                crop, text, partial(Observation.verify, text=text)
            )
        return self.verdicts[text]

    def _colour_lead(self, named: list[int], texts: tuple[str, ...]) -> float:
        """SigLIP's, of the least fitting colour named, over any that rules it out.

        Blue does not rule out green where the pixels are teal, which is both.
        """
        if not named:
            return 0
        fits, shares = self._similarities(View.ALONE, *texts), self._shares
        others = [
            fit
            for i, fit in enumerate(fits)
            if i not in named
            and not any({COLOURS[i], COLOURS[n]} in _ALIKE for n in named)
            and not any(shares[n] > 0.4 and shares[n] + shares[i] > 1.1 for n in named)
        ]
        return _lead(fits[named].min(), max(others, default=NOTHING))

    def _colour_share(self, named: list[int]) -> float:
        return math.log(self._shares[named].min() + _TRACE_SHARE) if named else 0

    @property
    def _shares(self) -> Floats:
        return self._remembered(self.crop, colour_shares, Observation.colours)


def kind_logits(seen: Observation, wording: Wording) -> Floats:
    """For each of OWL-ViT's boxes."""
    compute = partial(_kind_logits, seen, seen.detections, wording)
    return seen.memo((wording.kind, wording.with_looks), compute)


def _kind_logits(seen: Observation, shown: Detections, wording: Wording) -> Floats:
    own = np.flatnonzero(wording.nouns > NOTHING)
    as_noun = (shown.noun_logits[:, own] + wording.nouns[own]).max(axis=1, initial=-np.inf)
    texts = [seen.models.open_vocab.read((text,)) for text in {wording.kind, wording.with_looks}]
    return np.asarray(np.maximum(shown.logits(np.vstack(texts)), as_noun - wording.narrowing))


def _lead(own: float, rival: float) -> float:
    return float(min(max(own - rival, -_MAX_LEAD), _MAX_LEAD))
