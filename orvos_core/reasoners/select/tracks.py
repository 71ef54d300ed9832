"""Gives proposals identities that last from one answer to the next, and through an absence."""

import itertools
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

import cv2
from torch import Tensor

from orvos_core.camera import Frame
from orvos_core.geometry import Box, Floats, bounds
from orvos_core.reasoners.select.belief import Belief
from orvos_core.reasoners.select.history import History
from orvos_core.reasoners.select.motion import Flow

_LINK_IOU = 0.3
_LAST_PLACE_WEIGHT = 0.7
_MATCH_PRIORITY = 0.2
_SAME_OBJECT_COLOURS = 0.45
_SAME_LOOK_COLOURS = 0.3
_SAME_LOOK_GROWTH = 1.6
_SAME_APPEARANCE = 0.8
_TWIN_APPEARANCE = 0.93
_MAX_MISSES = 3
_MIN_SHARE_IN_VIEW = 0.25
_EDGE_SHARE = 0.015
_NESTED_SHARE = 0.8
_MAX_GONE = 32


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

    def distance(self, other: "Look") -> float:
        return cv2.compareHist(self.colours, other.colours, cv2.HISTCMP_BHATTACHARYYA)

    def resembles(self, other: "Look") -> bool:
        growth = max(self.area / other.area, other.area / self.area)
        return self.distance(other) <= _SAME_LOOK_COLOURS and growth <= _SAME_LOOK_GROWTH


@dataclass(eq=False)
class Track:
    box: Box
    look: Look
    history: History
    extent: Box
    """The box, with any part that has slid out of the frame."""
    belief: Belief = field(default_factory=Belief)
    judged_look: Look | None = None
    appearance: Tensor | None = None
    chosen: bool = False
    """Whether it was a referent when last in view."""
    misses: int = 0
    """Answers since a detector proposed it."""
    is_known: bool = False
    """Whether it last stood as a match of its own, and not as part of one."""

    def likeness(self, other: "Track") -> float:
        if self.appearance is None or other.appearance is None:
            return 0
        return float(self.appearance @ other.appearance)

    def nests(self, other: "Track") -> bool:
        a, b = self.box, other.box
        return max(a.share_inside(b), b.share_inside(a)) >= _NESTED_SHARE

    @property
    def looks_as_judged(self) -> bool:
        return self.judged_look is not None and self.look.resembles(self.judged_look)

    @property
    def share_in_view(self) -> float:
        return self.box.area / self.extent.area


class Tracks:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self.gone: deque[Track] = deque(maxlen=_MAX_GONE)
        """Matches that are no longer in view."""

    def update(self, frame: Frame, boxes: Sequence[Box], flow: Flow | None) -> list[Track]:
        """The tracks in view. `flow` is from the last call's frame; None after a cut."""
        view = bounds(frame.rgb)
        looks = {box: Look.of(frame, box) for box in boxes}
        old, self._tracks = self._tracks, []
        expected = {track: flow.later_place(track.extent) for track in old} if flow else {}
        pairs = [
            (overlap + _MATCH_PRIORITY * track.belief.matches, track, box)
            for track, box in itertools.product(expected, boxes)
            if (overlap := _overlap(box, expected[track].intersect(view), track.box)) >= _LINK_IOU
            and track.look.distance(looks[box]) <= _SAME_OBJECT_COLOURS
        ]
        for _, track, box in sorted(pairs, key=lambda pair: -pair[0]):
            if track in old and box in looks:
                old.remove(track)
                track.box, track.look, track.misses = box, looks.pop(box), 0
                track.extent = _extended(box, expected[track], view)
                self._tracks.append(track)
        for box, look in looks.items():
            entered_s = frame.time_s if flow and flow.is_new(box) else None
            self._tracks.append(Track(box, look, History(frame.time_s, entered_s), box))
        for track in old:
            if track in expected and _coast(track, expected[track], frame):
                self._tracks.append(track)
            elif track.is_known and track.belief.matches:
                track.history.lost_s = frame.time_s
                self.gone.append(track)
        leaving = [track for track in self._tracks if track.share_in_view < _MIN_SHARE_IN_VIEW]
        # A fresh box on the last sliver of a match is not another object.
        return [
            track
            for track in self._tracks
            if track not in leaving
            and (track.is_known or not any(o.is_known and track.nests(o) for o in leaving))
        ]

    def has_lost_its_twin(self, track: Track) -> bool:
        """Whether it looks all but the same as a match that has gone."""
        return any(track.likeness(old) >= _TWIN_APPEARANCE for old in self.gone)

    def recognise(self, matches: Sequence[Track]) -> list[Track]:
        """The distinct matches. A new one that looks like a lost one takes over its past."""
        newcomers = [t for t in _distinct(matches) if not (t.is_known or t.misses)]
        lost = [
            *self.gone,
            *(t for t in matches if t.is_known and (t.misses or any(map(t.nests, newcomers)))),
        ]
        pairs = [
            (likeness - new.look.distance(old.look) / 4, new, old)
            for new, old in itertools.product(newcomers, lost)
            if (likeness := new.likeness(old)) >= _TWIN_APPEARANCE
            or (
                likeness >= _SAME_APPEARANCE
                and new.look.distance(old.judged_look or old.look) <= _SAME_OBJECT_COLOURS
            )
        ]
        for _, new, old in sorted(pairs, key=lambda pair: -pair[0]):
            if not new.is_known and old in lost:
                lost.remove(old)
                (self.gone if old in self.gone else self._tracks).remove(old)
                new.history.continue_from(old.history)
                new.chosen, new.is_known = old.chosen, True
        distinct = _distinct([track for track in matches if track in self._tracks])
        for track in matches:
            track.is_known = track in distinct
        return distinct


def _distinct(matches: Sequence[Track]) -> list[Track]:
    """Of nested boxes keep one: the cat and not its sofa, and the whole cat and not its head."""
    kept: list[Track] = []
    for track in sorted(
        matches, key=lambda t: (t.misses > 0, -t.belief.odds - math.log(t.box.area))
    ):
        if not any(map(track.nests, kept)):
            kept.append(track)
    return kept


def _overlap(box: Box, expected: Box, last: Box) -> float:
    """Flow loses a small object that the camera follows, so its last place counts for something."""
    return max(box.iou(expected), _LAST_PLACE_WEIGHT * box.iou(last))


def _coast(track: Track, extent: Box, frame: Frame) -> bool:
    """Move a track that no detector proposed, if its pixels are still there."""
    box = extent.intersect(bounds(frame.rgb))
    if track.misses >= _MAX_MISSES or min(box.width, box.height) < 2:
        return False
    if Look.of(frame, box).distance(track.look) > _SAME_LOOK_COLOURS:
        return False
    track.box, track.extent, track.misses = box, extent, track.misses + 1
    return True


def _extended(box: Box, expected: Box, view: Box) -> Box:
    """Past the edges that it touches, as far as both its motion and its earlier size suggest."""
    inner = view.padded(-_EDGE_SHARE * view.width, -_EDGE_SHARE * view.height)
    most = box.padded(max(expected.width - box.width, 0), max(expected.height - box.height, 0))
    reach = expected.intersect(most)
    return Box(
        min(box.x0, reach.x0) if box.x0 < inner.x0 else box.x0,
        min(box.y0, reach.y0) if box.y0 < inner.y0 else box.y0,
        max(box.x1, reach.x1) if box.x1 > inner.x1 else box.x1,
        max(box.y1, reach.y1) if box.y1 > inner.y1 else box.y1,
    )
