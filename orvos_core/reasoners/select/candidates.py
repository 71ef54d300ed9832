"""Links proposals from one answer to the next, so that a verdict can outlive its frame."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import cv2

from orvos_core.camera import Frame, Glimpse
from orvos_core.geometry import Box, Floats
from orvos_core.reasoners.select.detector import Proposal
from orvos_core.reasoners.select.motion import Flow

_LINK_IOU = 0.4
_MAX_COLOUR_CHANGE = 0.3
_MAX_AREA_CHANGE = 1.6


@dataclass(frozen=True)
class Look:
    """Enough of a crop to tell whether a verdict on it still applies."""

    colours: Floats
    area: float

    @classmethod
    def of(cls, frame: Frame, box: Box) -> "Look":
        crop = cv2.resize(frame.rgb[box.slices], (48, 48), interpolation=cv2.INTER_AREA)
        colours = cv2.calcHist([crop], [0, 1, 2], None, [6] * 3, [0, 256] * 3)
        return cls(cast(Floats, colours.ravel()), box.area)

    def resembles(self, other: "Look") -> bool:
        change = cv2.compareHist(self.colours, other.colours, cv2.HISTCMP_BHATTACHARYYA)
        growth = max(self.area / other.area, other.area / self.area)
        return change <= _MAX_COLOUR_CHANGE and growth <= _MAX_AREA_CHANGE


@dataclass(frozen=True)
class Verdict:
    evidence: float
    time_s: float
    look: Look
    in_setting: float | None = None
    """The evidence with its surroundings in view, once that has been needed."""


@dataclass(eq=False)
class Candidate:
    id: int
    proposal: Proposal
    look: Look
    verdict: Verdict | None = None

    @property
    def box(self) -> Box:
        return self.proposal.box


class Candidates:
    """A candidate that stops resembling what was judged becomes a new one."""

    def __init__(self) -> None:
        self._ids = itertools.count()
        self._known: list[Candidate] = []
        self._shot: object = None
        self._glimpse: Glimpse | None = None

    def update(self, frame: Frame, proposals: Sequence[Proposal]) -> list[Candidate]:
        current = [Candidate(next(self._ids), p, Look.of(frame, p.box)) for p in proposals]
        if self._glimpse is not None and frame.shot is self._shot:
            self._link(current, Flow(frame, self._glimpse))
        self._known, self._shot, self._glimpse = current, frame.shot, frame.glimpse
        return current

    def _link(self, current: Sequence[Candidate], flow: Flow) -> None:
        places = {new: flow.earlier_place(new.box) for new in current}
        pairs = [
            (overlap, new, old)
            for new, old in itertools.product(current, self._known)
            if old.verdict
            and (overlap := places[new].iou(old.box)) >= _LINK_IOU
            and new.look.resembles(old.verdict.look)
        ]
        for _, new, old in sorted(pairs, key=lambda pair: -pair[0]):
            if old.verdict and not new.verdict:
                new.id, new.verdict, old.verdict = old.id, old.verdict, None
