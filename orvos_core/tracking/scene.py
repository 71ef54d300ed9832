"""Gives boxes identities that last from one update to the next, and through an absence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from orvos_core.config.select import SelectConfig
from orvos_core.perception.vocabulary import BACKDROP, MAY_HOLD
from orvos_core.tracking.appearance import Sighting
from orvos_core.tracking.crops import renew_crops
from orvos_core.tracking.events.activity import Activity
from orvos_core.tracking.events.handling import wrist_gripper
from orvos_core.tracking.events.log import EventKind
from orvos_core.tracking.matching import SAME_BOX_IOU, match, recognise
from orvos_core.tracking.motion import FrameMotion, share_of_change
from orvos_core.tracking.objects import Scene, with_latest
from orvos_core.tracking.overlaps import overlapping
from orvos_core.tracking.sightings import Detect, Sightings
from orvos_core.tracking.track import Pixels, Track
from orvos_core.types.geometry import Box, Image, bounds, box_array, pairwise_ious
from orvos_core.video.frames import Frame, Picture
from orvos_core.video.patches import patch, share_changed

MAX_OBJECTS = 256
RETURN_S = 60.0
"""How long an object that is out of sight can be known again, unless it is where it was left."""
_MAX_GONE = 96
_MAX_MISSES = 3
_UNPROPOSED_S = 30.0
_WORTH_KEEPING = 0.2
_MIN_SHARE_IN_VIEW = 0.25
_WHOLE_SCORE = 0.78
_OPEN = (MAY_HOLD - {"bottle", "can", "jar", "vase"}) | BACKDROP
_WRIST_LASTS_S = 3.0
_STEP_S = 0.25
_FAST_CHANGE = 0.15
_FAST_SPEED = 0.1
"""Past this share of the picture, and these widths a second, two steps go between updates."""
_MAX_PART_RATIO = 60
_TWIN_IOU = 0.7
_YOUNG_S = 3.0
_NEW_SHARE = 0.3


class SceneTracker:
    """The scene of one sequence of frames. It never sees a query."""

    def __init__(self, detect: Detect, config: SelectConfig, ids: Iterator[int]) -> None:
        self._detect, self._config, self._ids = detect, config, ids
        self._tracks: dict[Track, Activity] = {}
        self._last: Frame | None = None
        self._earlier: list[tuple[Picture, FrameMotion]] = []
        """The last few steps' first pictures, to tell whether a place has changed."""
        self._thumbnails: tuple[tuple[float, Image], ...] = ()
        self._wrist: tuple[Track, float] | None = None
        self._is_crowded = False

    def update(
        self,
        frame: Frame,
        between: Sequence[Frame] = (),
        interrupt: Callable[[], object] = lambda: None,
        known: FrameMotion | None = None,
    ) -> Scene:
        """Objects are followed through the frames `between` by their pixels alone.

        `interrupt` is called between slow steps. If it raises, nothing has changed. `known` is
        a motion that another tracker has measured up to this frame.
        """
        seen = self._detect(frame, interrupt)
        for step in self._spread(between, frame):
            if motion := self._predict(step):
                self._conclude(step, motion)
        motion = self._predict(frame, known)
        links = match(self._expected(frame), seen, frame)
        for track in self._tracks:
            track.misses += 1
        for found, owner in links.items():
            if owner:
                owner.link(found, seen, frame)
        self._begin([found for found, owner in links.items() if not owner], seen, frame)
        self._recognise(seen, frame)
        self._conclude(frame, motion)
        self._forget(frame)
        renew_crops(list(self._tracks), seen, frame, self._config.rejudge_s)
        return self._scene(frame)

    def glance(self, frame: Frame) -> Scene:
        """An update with no detectors, for a first measure of motion."""
        self._conclude(frame, self._predict(frame))
        return self._scene(frame)

    def extend(self, frame: Frame, seen: Sightings) -> Scene:
        """Add what a closer look at the last update's frame has found."""
        self._begin(
            [Sighting.of(b, seen, frame.keyframe, True) for b in seen.proposals], seen, frame
        )
        return self._scene(frame)

    def _spread(self, between: Sequence[Frame], frame: Frame) -> list[Frame]:
        """As many as flow needs to keep up."""
        if not (last := self._last):
            return []
        span_s = frame.time_s - last.time_s
        is_fast = share_of_change(last, frame) > _FAST_CHANGE and (
            not self._earlier or self._earlier[-1][1].top_speed > _FAST_SPEED
        )
        steps = max(round(span_s / _STEP_S), 3 if is_fast else 1)
        inner = [step for step in between if last.index < step.index < frame.index]
        times = [last.time_s + span_s * n / steps for n in range(1, steps) if inner]
        return list(dict.fromkeys(min(inner, key=lambda f: abs(f.time_s - s)) for s in times))

    def _predict(self, frame: Frame, known: FrameMotion | None = None) -> FrameMotion | None:
        """None after a cut, when nothing is where it was."""
        last, self._last = self._last, frame
        if last and last.shot_id is not frame.shot_id:
            self._thumbnails = ()
        self._thumbnails = with_latest(self._thumbnails, (frame.stamp_s, frame.thumbnail.grey))
        if last is None or last.shot_id is not frame.shot_id:
            self._earlier = []
            for track in self._tracks:
                track.in_view, track.pixels = False, Pixels.GONE
            return None
        things = [t.box for t in self._tracks if t.in_view and (t.score > 0.5 or t.is_agent)]
        motion = known if known and known.since == last.index else FrameMotion(last, frame, things)
        self._earlier = [*self._earlier[-3:], (last.keyframe, motion)]
        expected = set(self._expected(frame))
        for track in self._tracks:
            if track in expected:
                track.predict(frame, motion)
            elif track.shot_id is frame.shot_id and track.was_still:
                track.shift_with_camera(motion)
        return motion

    def _expected(self, frame: Frame) -> list[Track]:
        """Those in view, and those that may come out from behind something."""
        return [
            track
            for track in self._tracks
            if track.in_view
            or (
                track.shot_id is frame.shot_id
                and frame.time_s - track.seen_s < RETURN_S
                and track.extent.share_inside(track.view) >= _MIN_SHARE_IN_VIEW
            )
        ]

    def _begin(self, found: Sequence[Sighting], seen: Sightings, frame: Frame) -> None:
        known = [t for t in self._tracks if t.in_view and not self._is_lost(t, frame)]
        overlaps = pairwise_ious(
            box_array([f.box for f in found]), box_array([t.box for t in known])
        )
        new = [f for f, row in zip(found, overlaps, strict=True) if not (row >= SAME_BOX_IOU).any()]
        room = max(MAX_OBJECTS - len(known), 0)
        self._is_crowded = len(new) > room
        for one in new[:room]:
            track = Track(next(self._ids), one, seen, frame)
            track.movement = self._earlier[-1][1].arrival(one.box) if self._earlier else None
            is_second = any(t.label == track.label and t.box.iou(track.box) > 0.3 for t in known)
            self._tracks[track] = Activity(track, self._is_new(one.box, frame), is_second)

    def _is_new(self, box: Box, frame: Frame) -> bool:
        """Whether the last second did not show what is now in the box."""
        now, view = patch(frame.keyframe, box), bounds(frame.rgb)
        for picture, motion in reversed(self._earlier):
            box = motion.origin(box)
            if box.share_inside(view) < 0.9 or share_changed(patch(picture, box), now) > _NEW_SHARE:
                return True
        return False

    def _recognise(self, seen: Sightings, frame: Frame) -> None:
        """A young track that looks like a lost one gives way to it."""
        lost = [
            track for track in self._tracks if track.misses and track.pixels is not Pixels.UNCHANGED
        ]
        young = [
            track
            for track, activity in self._tracks.items()
            if not track.misses
            and frame.time_s - track.history.seen_s < _YOUNG_S
            and (activity.may_be_back or not self._earlier)
        ]
        lost = [
            track
            for track in lost
            if frame.time_s - track.seen_s < RETURN_S or any(map(track.shares_place_with, young))
        ]
        for old, new in recognise(lost, young):
            del self._tracks[new]
            old.extent = new.extent
            if old.shot_id is not frame.shot_id:
                old.rest, old.movement = new.rest, None
            old.link(Sighting.of(new.box, seen, frame.keyframe, True), seen, frame)

    def _conclude(self, frame: Frame, motion: FrameMotion | None) -> None:
        """Decide which are in view, and what has happened to each."""
        for track in self._tracks:
            track.in_view = not self._is_lost(track, frame)
            if track.in_view:
                track.mark(frame)
        self._drop_twins()
        self._mark_parts()
        in_view = [track for track in self._tracks if track.in_view]
        if gripper := wrist_gripper(in_view):
            self._wrist = gripper, frame.time_s
        elif self._wrist and frame.time_s - self._wrist[1] < _WRIST_LASTS_S:
            gripper = self._wrist[0]
        agents = [track for track in in_view if track.is_agent or track.appearance.seems_an_arm]
        for track, activity in self._tracks.items():
            activity.note_presence(frame.time_s, in_view)
            if motion and track.shot_id is frame.shot_id:
                activity.note_step(frame, motion, in_view, agents, gripper, self._config.min_speed)

    def _is_lost(self, track: Track, frame: Frame) -> bool:
        if track.detected_s == frame.time_s:
            return False
        if track.pixels is Pixels.GONE or min(track.box.width, track.box.height) < 2:
            return True
        return track.pixels is not Pixels.UNCHANGED and track.misses > _MAX_MISSES

    def _drop_twins(self) -> None:
        """Of two tracks on one object, one that no detector has a box for gives way."""
        tracks = [track for track in self._tracks if track.in_view]
        boxes = box_array([track.box for track in tracks])
        for i, j in np.argwhere(np.triu(pairwise_ious(boxes, boxes) >= _TWIN_IOU, 1)):
            pair = tracks[i], tracks[j]
            is_one = pair[0].appearance.colours @ pair[1].appearance.colours > 0.9
            are_two = all(t.proposed_s == t.seen_s for t in pair)
            if not is_one or are_two or not all(t in self._tracks and t.in_view for t in pair):
                continue
            if _were_apart(*pair):  # One has gone behind its look-alike.
                hidden = min(pair, key=lambda t: t.proposed_s)
                hidden.in_view, hidden.pixels = False, Pixels.GONE
            else:
                del self._tracks[min(pair, key=lambda t: (t.hits * t.score, -t.id))]

    def _mark_parts(self) -> None:
        tracks = [track for track in self._tracks if track.in_view]
        sure = (t for t in tracks if t.score > _WHOLE_SCORE and t.label not in _OPEN)
        for track, wholes in overlapping(tracks, (t for t in sure if not t.is_agent)).items():
            track.is_part = (track.is_part and track.history.moving) or any(
                whole.score > track.score
                and track.box.share_inside(whole.box) > 0.8
                and whole.box.area < _MAX_PART_RATIO * track.box.area
                for whole in wholes
            )

    def _forget(self, frame: Frame) -> None:
        def worth(track: Track) -> float:
            has_a_story = track.history.last(EventKind.MOVED, EventKind.PUT_DOWN) is not None
            age = (frame.time_s - track.seen_s) / RETURN_S
            return track.score * min(track.hits, 8) / 8 + has_a_story / 4 - (age > 1) - age / 100

        for track in list(self._tracks):
            unproposed_s = frame.time_s - track.proposed_s
            is_slight = track.score < _WORTH_KEEPING or (track.hits < 2 and track.score < 0.5)
            is_background = track.in_view and track.score < 0.5 and unproposed_s > _UNPROPOSED_S
            if is_background or (is_slight and (unproposed_s > 1 or not track.in_view)):
                del self._tracks[track]
        gone = sorted((track for track in self._tracks if not track.in_view), key=worth)
        for track in gone[:-_MAX_GONE]:
            del self._tracks[track]

    def _scene(self, frame: Frame) -> Scene:
        shown = [
            t for t in self._tracks if t.in_view and (t.hits > 1 or not t.misses or t.score > 0.5)
        ]
        objects = [track.snapshot(frame) for track in shown]
        leaving = [one for one in objects if one.share_in_view < _MIN_SHARE_IN_VIEW]
        # A fresh box on the last sliver of an object is not another object.
        slivers = [one for one in leaving if one.score > 0.5]
        in_view = tuple(
            one
            for one in objects
            if one not in leaving
            and not any(one.nests(s) and one.history.seen_s > s.history.seen_s for s in slivers)
        )
        hidden = (track.snapshot(frame) for track in self._tracks if not track.in_view)
        note = f"over the limit of {MAX_OBJECTS} objects in view, so some are left out"
        return Scene(
            bounds(frame.rgb),
            frame.time_s,
            in_view,
            (*hidden, *(replace(one, misses=one.misses + 1) for one in leaving)),
            self._earlier[-1][1] if self._earlier else None,
            self._thumbnails,
            frozenset([note] * self._is_crowded),
        )


def _were_apart(a: Track, b: Track) -> bool:
    """Whether both have been detected since both began, and have had places of their own."""
    places = dict(a.trail)
    return min(a.proposed_s, b.proposed_s) >= max(a.history.seen_s, b.history.seen_s) and any(
        stamp_s in places and not box.iou(places[stamp_s]) for stamp_s, box in b.trail
    )
