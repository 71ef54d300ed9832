"""One stream's targets: follows whom the reasoner named, and never chooses for itself."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import cv2

from orvos_core.api.ids import ObjectIds
from orvos_core.api.result import Instance, Rival
from orvos_core.geometry import Box, Mask, bounds
from orvos_core.reasoners import Referent
from orvos_core.scene.depth import surface_of
from orvos_core.video.frames import Frame, noise_level

if TYPE_CHECKING:
    from orvos_core.perception.tracking.memory import Memory
    from orvos_core.perception.tracking.sam2 import Sam2

_SAME_OBJECT_IOU = 0.3
_SAME_OUTLINE_IOU = 0.75
_TRAIL_STEPS = 1024
_BURST_GROWTH = 6
_BURST_MIN_SHARE = 0.3


@dataclass(eq=False)
class _Target:
    id: int
    score: float
    memory: "Memory | Frame"
    """The frame that its mask was given on, until it first has to be followed."""
    mask: Mask | None
    """None while it is lost."""
    share: float
    """Of the frame, when it was last seen."""
    trail: deque[tuple[float, Box]] = field(default_factory=lambda: deque(maxlen=_TRAIL_STEPS))

    def mark(self, frame: Frame) -> None:
        box = Box(0, 0, 0, 0) if self.mask is None else Box.around(self.mask)
        self.trail.append((frame.time_s, box))

    @property
    def box(self) -> Box:
        return self.trail[-1][1]

    def meets(self, other: "_Target") -> bool:
        return self.box.intersect(other.box).area > 0

    def box_at(self, time_s: float) -> Box:
        return min(self.trail, key=lambda step: abs(step[0] - time_s))[1]


class Tracker:
    def __init__(self, sam: "Sam2", ids: Iterator[int]) -> None:
        self._sam = sam
        self._ids = ObjectIds(ids)
        self._targets: list[_Target] = []
        self._dropped: list[_Target] = []
        """By the last answer. A lock that was asked for just before it may still name one."""

    def instances(self, frame: Frame) -> tuple[Instance, ...]:
        """The targets in view on `frame`, which was the last step. The best is first."""
        masks = {t: t.mask for t in self._targets if t.mask is not None}
        depth = frame.depth() if masks else None
        seen = [
            Instance(t.id, t.score, m, surface_of(m, depth) if depth else None)
            for t, m in masks.items()
        ]
        return tuple(sorted(seen, key=lambda instance: -instance.score))

    def keep_only(self, id_: int) -> None:
        self._targets = [t for t in (*self._targets, *self._dropped) if t.id == id_]
        self._dropped = []

    def step(self, frame: Frame) -> bool:
        """Follow every target to `frame`. True if that lost one."""
        lost = False
        for target in self._targets:
            was_seen = target.mask is not None
            self._follow(target, frame)
            lost |= was_seen and target.mask is None
        return lost

    def adopt(
        self,
        referents: Sequence[Referent],
        answered: Frame,
        frame: Frame,
        between: Callable[[], Iterable[Frame]] = tuple,
        rivals: Sequence[Rival] = (),
    ) -> tuple[Rival, ...]:
        """Make `referents` the targets. They are from `answered`; the last step was `frame`.

        A new one is followed through the frames `between`, so that it is not taken for a
        look-alike that has come to where it was. Returns the rivals, with ids in place of keys.
        """
        known, self._targets = self._targets, []
        keys = [referent.key for referent in referents] + [rival.id for rival in rivals]
        reserved = set(map(self._ids.get, keys))
        for referent in referents:
            # A key that has an id keeps it. Any other referent takes that of a target it overlaps.
            own = self._ids.get(referent.key)
            overlaps = {
                t: t.box_at(answered.time_s).iou(referent.box)
                for t in known
                if t.id == own or (own is None and t.id not in reserved)
            }
            same = max(overlaps, key=overlaps.__getitem__, default=None)
            if same is None or overlaps[same] < _SAME_OBJECT_IOU:
                id_ = self._ids.assign(referent.key)
                target = self._start(id_, referent, answered, frame, between())
            else:
                self._ids.assign(referent.key, same.id)
                fits = referent.mask is None and overlaps[same] >= _SAME_OUTLINE_IOU
                target = same if fits else self._start(same.id, referent, answered, frame)
                # It was followed all the way, and the new outline has only jumped here.
                if frame is not answered and same.mask is not None and not target.meets(same):
                    target = same
            target.score = referent.score
            self._targets.append(target)
            known = [t for t in known if t.id != target.id]
        self._dropped = known
        return tuple(self._identify(rival, answered) for rival in rivals)

    def _identify(self, rival: Rival, answered: Frame) -> Rival:
        """With its id, and like an instance with a box of whole pixels inside the frame."""
        box = Box(*map(round, rival.box.intersect(bounds(answered.rgb))))
        return Rival(self._ids.assign(rival.id), float(rival.score), box, bool(rival.tied))

    def _start(
        self,
        id_: int,
        referent: Referent,
        answered: Frame,
        frame: Frame,
        between: Iterable[Frame] = (),
    ) -> _Target:
        memory: Memory | Frame
        if referent.mask is None:
            prediction, memory = self._sam.start(answered, referent.box)
            mask = prediction.mask
        else:
            mask, memory = referent.mask, answered
        share = float(mask.mean())
        target = _Target(id_, referent.score, memory, mask if share else None, share)
        target.mark(answered)
        last = answered
        for waypoint in between:
            if _changed(target.box, last, waypoint):
                self._follow(target, last := waypoint)
        if frame is not answered:
            self._follow(target, frame)
        return target

    def _follow(self, target: _Target, frame: Frame) -> None:
        if isinstance(target.memory, Frame):
            assert target.mask is not None
            _, target.memory = self._sam.start(target.memory, Box.around(target.mask), target.mask)
        prediction = self._sam.follow(frame, target.memory)
        share = float(prediction.mask.mean())
        # A mask that floods the frame in one step has jumped to the background.
        if 0 < share <= max(_BURST_MIN_SHARE, _BURST_GROWTH * target.share):
            self._sam.remember(frame, prediction, target.memory)
            target.mask, target.share = prediction.mask, share
        else:
            target.mask = None
        target.mark(frame)


def _changed(box: Box, before: Frame, after: Frame) -> bool:
    """Whether anything has happened in the box. An empty one stands for the whole frame."""
    old, new = before.thumbnail.grey, after.thumbnail.grey
    scale = old.shape[1] / before.shape[1], old.shape[0] / before.shape[0]
    window = (box.scaled(*scale) if box.area else bounds(old)).slices
    return cv2.mean(cv2.absdiff(old[window], new[window]))[0] > noise_level(old) / 2
