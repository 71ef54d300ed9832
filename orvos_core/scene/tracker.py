"""Gives boxes identities that last from one update to the next, and through an absence."""

import copy
import itertools
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Box, Floats, bounds, box_ious
from orvos_core.scene.history import MotionHistory
from orvos_core.scene.motion import Flow, baseline
from orvos_core.scene.objects import Scene, TrackedObject
from orvos_core.video.frames import Frame, Thumbnail

_LINK_IOU = 0.3
_SAME_BOX_IOU = 0.55
_LAST_PLACE_WEIGHT = 0.7
_WANTED_PRIORITY = 0.2
_SAME_OBJECT_COLOURS = 0.45
_SAME_LOOK_COLOURS = 0.3
_UNCHANGED_COLOURS = 0.08
_SAME_LOOK_GROWTH = 1.6
_SAME_EMBEDDING = 0.8
_TWIN_EMBEDDING = 0.93
_MAX_MISSES = 3
_MIN_SHARE_IN_VIEW = 0.25
_EDGE_SHARE = 0.015
_MAX_GONE = 32
_MAX_EMBEDDED = 3
"""In one update, to know objects again: so many newcomers, and so many of interest."""


@dataclass(frozen=True)
class ColourHistogram:
    """Enough of a crop to tell whether what was worked out from it still applies."""

    colours: Floats
    area: float
    time_s: float

    @classmethod
    def of(cls, frame: Frame, box: Box) -> "ColourHistogram":
        crop = cv2.resize(frame.rgb[box.slices], (48, 48), interpolation=cv2.INTER_AREA)
        colours = cv2.calcHist([crop], [0, 1, 2], None, [6] * 3, [0, 256] * 3)
        return cls(cast(Floats, colours.ravel()), box.area, frame.time_s)

    def distance(self, other: "ColourHistogram") -> float:
        return cv2.compareHist(self.colours, other.colours, cv2.HISTCMP_BHATTACHARYYA)

    def resembles(self, other: "ColourHistogram") -> bool:
        growth = max(self.area / other.area, other.area / self.area)
        return self.distance(other) <= _SAME_LOOK_COLOURS and growth <= _SAME_LOOK_GROWTH


@dataclass(eq=False)
class _Track:
    now: TrackedObject
    look: ColourHistogram
    first_look: ColourHistogram
    """When its features were last begun afresh."""
    embedding: Floats | None = None
    """Once it has been of interest."""


Embed = Callable[[TrackedObject], Floats]


class SceneTracker:
    def __init__(self, config: SelectConfig, ids: Iterator[int], with_motion: bool = True) -> None:
        self._config, self._ids, self._with_motion = config, ids, with_motion
        self._tracks: list[_Track] = []
        self._gone: deque[_Track] = deque(maxlen=_MAX_GONE)
        self._wanted: Collection[int] = ()
        self._last: tuple[object, Thumbnail] | None = None

    def update(
        self, frame: Frame, labels: Mapping[Box, str], foreground: list[Box], embed: Embed
    ) -> Scene:
        """`labels` has this frame's boxes. `foreground` is kept out of the camera's motion."""

        def flow_since(earlier: Thumbnail) -> Flow:
            key = Flow, earlier.time_s, *foreground
            return frame.picture.shared(key, lambda: Flow(frame, earlier, foreground))

        since = self._last[1] if self._last and self._last[0] is frame.shot_id else None
        self._last = frame.shot_id, frame.thumbnail
        newcomers = self._associate(frame, labels, flow_since(since) if since else None)
        self._recognise(newcomers, embed)
        self._renew_features(frame.time_s)
        if self._with_motion and (earlier := baseline(frame)):
            for track in self._tracks:
                history, movement = copy.copy(track.now.history), flow_since(earlier).movement
                history.record(frame.time_s, movement(track.now.box), self._config.min_speed)
                track.now = replace(track.now, history=history)
        return self._scene(frame)

    def extend(self, frame: Frame, labels: Mapping[Box, str]) -> Scene:
        """Add what a closer look at the last update's frame has found."""
        known = [track.now.box for track in self._tracks]
        for box, label in labels.items():
            if all(box.iou(other) < _SAME_BOX_IOU for other in known):
                self._begin(box, label, ColourHistogram.of(frame, box), has_entered=False)
        return self._scene(frame)

    def watch(self, scene: Scene, ids: Collection[int], embed: Embed) -> None:
        """These objects are of interest, and will be known again after an absence."""
        unseen = {track.now.id for track in self._tracks} - {one.id for one in scene.objects}
        self._wanted = {*ids, *unseen.intersection(self._wanted)}
        tracks = [t for t in self._tracks if t.now.id in ids and not t.now.misses]
        for track in sorted(tracks, key=lambda t: t.embedding is not None)[:_MAX_EMBEDDED]:
            if track.embedding is None or track.now.share_in_view == 1:
                track.embedding = embed(track.now)

    def _associate(
        self, frame: Frame, labels: Mapping[Box, str], flow: Flow | None
    ) -> list[_Track]:
        """Continue the tracks, and give those that begin. `flow` is None after a cut."""
        view, boxes = bounds(frame.rgb), list(labels)
        looks = {box: ColourHistogram.of(frame, box) for box in boxes}
        old, self._tracks = self._tracks, []
        expected = [flow.later_place(track.now.extent) for track in old] if flow else []
        fits = np.zeros((len(expected), len(boxes)))
        corners = np.array(boxes, np.float32).reshape(-1, 4)
        for i, (track, place) in enumerate(zip(old, expected, strict=False)):
            # Flow loses a small object that the camera follows, so its last place counts too.
            last = _LAST_PLACE_WEIGHT * box_ious(track.now.box, corners)
            overlaps = np.maximum(box_ious(place.intersect(view), corners), last)
            for j in np.flatnonzero(overlaps >= _LINK_IOU):
                if track.look.distance(looks[boxes[j]]) <= _SAME_OBJECT_COLOURS:
                    # Squared, so that two poor links do not outweigh one good one.
                    fits[i, j] = (
                        overlaps[j] + _WANTED_PRIORITY * (track.now.id in self._wanted)
                    ) ** 2
        pairs = zip(*linear_sum_assignment(fits, maximize=True), strict=True)
        links = {i: boxes[j] for i, j in pairs if fits[i, j]}
        for i, track in enumerate(old):
            if link := links.get(i):
                extent, track.look = _extended(link, expected[i], view), looks.pop(link)
                track.now = replace(track.now, box=link, extent=extent, misses=0)
            elif not (flow and _coast(track, expected[i], frame)):
                if track.now.id in self._wanted:
                    self._gone.append(track)
                continue
            self._tracks.append(track)
        return [
            self._begin(box, labels[box], look, bool(flow and flow.is_new(box)))
            for box, look in looks.items()
        ]

    def _begin(self, box: Box, label: str, look: ColourHistogram, has_entered: bool) -> _Track:
        history = MotionHistory(look.time_s, look.time_s if has_entered else None)
        self._tracks.append(
            _Track(TrackedObject(next(self._ids), box, box, history, label), look, look)
        )
        return self._tracks[-1]

    def _recognise(self, newcomers: list[_Track], embed: Embed) -> None:
        """A new track that looks like a lost one takes over its id and its past."""
        missed = [t for t in self._tracks if t.now.misses and t.now.id in self._wanted]
        pairs = sorted(
            (
                (distance + (new.now.label != old.now.label) / 4, new, old)
                for new, old in itertools.product(newcomers, [*self._gone, *missed])
                if old.embedding is not None
                and (distance := new.look.distance(old.first_look)) <= _SAME_OBJECT_COLOURS
            ),
            key=lambda pair: pair[0],
        )
        likely = list(dict.fromkeys(new for _, new, _ in pairs))[:_MAX_EMBEDDED]
        scored = [
            (likeness - distance / 4, new, old)
            for distance, new, old in pairs
            if new in likely
            and (likeness := float(embed(new.now) @ cast(Floats, old.embedding)))
            >= (_SAME_EMBEDDING if new.now.label == old.now.label else _TWIN_EMBEDDING)
        ]
        for _, new, old in sorted(scored, key=lambda pair: -pair[0]):
            if new in likely and (old in self._gone or old in self._tracks):
                likely.remove(new)
                history = copy.copy(old.now.history)
                if old in self._gone and new.now.history.entered_s is not None:
                    history.entered_s = new.now.history.entered_s
                (self._gone if old in self._gone else self._tracks).remove(old)
                new.now = replace(new.now, id=old.now.id, history=history)
                new.embedding = old.embedding

    def _renew_features(self, time_s: float) -> None:
        """Of those that look different, and of one that has aged, so that an update stays quick."""
        seen = [track for track in self._tracks if not track.now.misses]
        aged = [
            track
            for track in sorted(seen, key=lambda track: track.first_look.time_s)
            if track.now.id in self._wanted
            and time_s - track.first_look.time_s >= self._config.rejudge_s
            and track.look.distance(track.first_look) > _UNCHANGED_COLOURS
        ]
        for track in [*aged[:1], *(t for t in seen if not t.look.resembles(t.first_look))]:
            track.now, track.first_look = replace(track.now, features={}), track.look

    def _scene(self, frame: Frame) -> Scene:
        objects = [track.now for track in self._tracks]
        leaving = [one for one in objects if one.share_in_view < _MIN_SHARE_IN_VIEW]
        # A fresh box on the last sliver of an object is not another object.
        slivers = [one for one in leaving if one.id in self._wanted]
        in_view = tuple(
            one
            for one in objects
            if one not in leaving and (one.id in self._wanted or not any(map(one.nests, slivers)))
        )
        return Scene(bounds(frame.rgb), frame.time_s, in_view, tuple(t.now for t in self._gone))


def _coast(track: _Track, extent: Box, frame: Frame) -> bool:
    """Move a track that no detector proposed, if its pixels are still there."""
    box, misses = extent.intersect(bounds(frame.rgb)), track.now.misses
    if misses >= _MAX_MISSES or min(box.width, box.height) < 2:
        return False
    if ColourHistogram.of(frame, box).distance(track.look) > _SAME_LOOK_COLOURS:
        return False
    track.now = replace(track.now, box=box, extent=extent, misses=misses + 1)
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
