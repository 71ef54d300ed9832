"""Gives boxes identities that last from one update to the next, and through an absence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from orvos_core.config.select import SelectConfig
from orvos_core.tracking.appearance import Sighting
from orvos_core.tracking.associate import LinkOdds, link, link_odds
from orvos_core.tracking.config import TRACKING
from orvos_core.tracking.crops import renew_crops
from orvos_core.tracking.events.activity import Activity
from orvos_core.tracking.events.handling import wrist_gripper
from orvos_core.tracking.events.log import EventKind
from orvos_core.tracking.hierarchy import NestingOdds, assign_parents, nesting_odds
from orvos_core.tracking.motion import FrameMotion, share_of_change
from orvos_core.tracking.objects import Scene, with_latest
from orvos_core.tracking.sightings import Detect, Sightings
from orvos_core.tracking.track import Pixels, Track
from orvos_core.types.geometry import Box, Image, bounds, box_array, pairwise_ious
from orvos_core.video.flow import Flow
from orvos_core.video.frames import Frame, Picture
from orvos_core.video.patches import Patch

_UNPROPOSED_S = 30.0
_WORTH_KEEPING = 0.2
_MIN_SHARE_IN_VIEW = 0.25
_WRIST_LASTS_S = 3.0
_STEP_S = 0.25
_FAST_CHANGE = 0.15
_FAST_SPEED = 0.1
"""Past this share of the picture, and these widths a second, two steps go between updates."""
_NEW_SHARE = 0.3


class SceneTracker:
    """The scene of one sequence of frames. It never sees a query."""

    def __init__(
        self,
        detect: Detect,
        config: SelectConfig,
        ids: Iterator[int],
        links: LinkOdds = link_odds,
        nesting: NestingOdds = nesting_odds,
    ) -> None:
        """The last two are for fitting."""
        self._detect, self._config, self._ids = detect, config, ids
        self._link_odds, self._nesting_odds = links, nesting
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
        if self._is_blind(frame):
            return self._unseen(frame)
        seen = self._detect(frame, interrupt)
        for step in self._spread(between, frame):
            if motion := self._predict(step):
                self._conclude(step, motion)
        motion = self._predict(frame, known)
        links = link([*self._tracks], seen, frame, self._link_odds)
        for track in links.doubles:
            self._tracks.pop(track, None)
        for track in links.covered:
            track.pixels = Pixels.GONE
        for track in self._tracks:
            track.misses, track.may_be_back = track.misses + 1, False
        for track, found in links.owned.items():
            track.link(found, seen, frame)
        for track, found in (links.owned | self._begin(links.new, seen, frame)).items():
            is_new = frame.time_s - track.history.seen_s < TRACKING.doubt_s
            track.may_be_back = is_new and found in links.doubtful
        assign_parents([t for t in self._tracks if not self._is_lost(t, frame)], self._nesting_odds)
        self._conclude(frame, motion)
        self._forget(frame)
        renew_crops(list(self._tracks), seen, frame, self._config.rejudge_s)
        return self._scene(frame)

    def glance(self, frame: Frame) -> Scene:
        """An update with no detectors, for a first measure of motion."""
        if self._is_blind(frame):
            return self._unseen(frame)
        self._conclude(frame, self._predict(frame))
        return self._scene(frame)

    def extend(self, frame: Frame, seen: Sightings) -> Scene:
        """Add what a closer look at the last update's frame has found."""
        if self._is_blind(frame):
            return self._unseen(frame)
        self._begin([Sighting.of(box, seen, frame) for box in seen.proposals], seen, frame)
        return self._scene(frame)

    def _is_blind(self, frame: Frame) -> bool:
        """Darkness or a covered lens tells nothing of the objects, so the scene waits it out."""
        return bool(frame.is_blocked and self._last and not self._last.is_blocked)

    def _unseen(self, frame: Frame) -> Scene:
        scene = self._scene(frame)
        hidden = (replace(one, misses=one.misses + 1) for one in scene.objects)
        return replace(scene, objects=(), gone=(*scene.gone, *hidden))

    def _spread(self, between: Sequence[Frame], frame: Frame) -> list[Frame]:
        """As many as flow needs to keep up."""
        if not (last := self._last):
            return []
        span_s = frame.time_s - last.time_s
        is_fast = share_of_change(last, frame) > _FAST_CHANGE and (
            not self._earlier or self._earlier[-1][1].top_speed > _FAST_SPEED
        )
        steps = max(round(span_s / _STEP_S), 3 if is_fast else 1)
        inner = [
            step
            for step in between
            if last.index < step.index < frame.index and not step.is_blocked
        ]
        times = [last.time_s + span_s * n / steps for n in range(1, steps) if inner]
        return list(dict.fromkeys(min(inner, key=lambda f: abs(f.time_s - s)) for s in times))

    def _predict(self, frame: Frame, known: FrameMotion | None = None) -> FrameMotion | None:
        """None after a cut, when nothing is where it was."""
        last, self._last = self._last, frame
        latest = frame.stamp_s, frame.thumbnail.grey
        if last is None or _is_cut(last, frame):
            self._earlier, self._thumbnails = [], (latest,)
            for track in self._tracks:
                track.in_view, track.pixels = False, Pixels.GONE
            return None
        self._thumbnails = with_latest(self._thumbnails, latest)
        for track in self._tracks:
            if track.shot_id is last.shot_id:
                track.shot_id = frame.shot_id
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
                and frame.time_s - track.seen_s < TRACKING.return_s
                and track.extent.share_inside(track.view) >= _MIN_SHARE_IN_VIEW
            )
        ]

    def _begin(
        self, found: Sequence[Sighting], seen: Sightings, frame: Frame
    ) -> dict[Track, Sighting]:
        known = [t for t in self._tracks if t.in_view and not self._is_lost(t, frame)]
        overlaps = pairwise_ious(
            box_array([f.box for f in found]), box_array([t.box for t in known])
        )
        new = [
            f
            for f, row in zip(found, overlaps, strict=True)
            if not (row >= TRACKING.same_box_iou).any()
        ]
        room = max(TRACKING.max_objects - len(known), 0)
        self._is_crowded = len(new) > room
        begun = {Track(next(self._ids), one, seen, frame): one for one in new[:room]}
        for track, one in begun.items():
            track.movement = self._earlier[-1][1].arrival(one.box) if self._earlier else None
            is_second = any(t.label == track.label and t.box.iou(track.box) > 0.3 for t in known)
            self._tracks[track] = Activity(track, self._is_new(one.box, frame), is_second)
        return begun

    def _is_new(self, box: Box, frame: Frame) -> bool:
        """Whether the last second did not show what is now in the box."""
        now, view = Patch(frame.keyframe, box), bounds(frame.rgb)
        for picture, motion in reversed(self._earlier):
            box = motion.origin(box)
            if box.share_inside(view) < 0.9 or now.share_changed(Patch(picture, box)) > _NEW_SHARE:
                return True
        return False

    def _conclude(self, frame: Frame, motion: FrameMotion | None) -> None:
        """Decide which are in view, and what has happened to each."""
        for track in self._tracks:
            track.in_view = not self._is_lost(track, frame)
            if track.in_view:
                track.mark(frame)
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
        return track.pixels is not Pixels.UNCHANGED and track.misses > TRACKING.max_misses

    def _forget(self, frame: Frame) -> None:
        def worth(track: Track) -> float:
            has_a_story = track.history.last(EventKind.MOVED, EventKind.PUT_DOWN) is not None
            age = (frame.time_s - track.seen_s) / TRACKING.return_s
            return track.score * min(track.hits, 8) / 8 + has_a_story / 4 - (age > 1) - age / 100

        for track in list(self._tracks):
            unproposed_s = frame.time_s - track.proposed_s
            is_slight = track.score < _WORTH_KEEPING or (track.hits < 2 and track.score < 0.5)
            is_background = track.in_view and track.score < 0.5 and unproposed_s > _UNPROPOSED_S
            if is_background or (is_slight and (unproposed_s > 1 or not track.in_view)):
                del self._tracks[track]
        gone = sorted((track for track in self._tracks if not track.in_view), key=worth)
        for track in gone[: -TRACKING.max_gone]:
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
        note = f"over the limit of {TRACKING.max_objects} objects in view, so some are left out"
        return Scene(
            bounds(frame.rgb),
            frame.time_s,
            in_view,
            (*hidden, *(replace(one, misses=one.misses + 1) for one in leaving)),
            self._earlier[-1][1] if self._earlier else None,
            self._thumbnails,
            frozenset([note] * self._is_crowded),
        )


def _is_cut(last: Frame, frame: Frame) -> bool:
    """A flash or a covered lens begins a shot too, and then the same view comes back."""
    greys = last.thumbnail.grey, frame.thumbnail.grey
    return last.shot_id is not frame.shot_id and Flow(*greys, frame.shape).is_cut()
