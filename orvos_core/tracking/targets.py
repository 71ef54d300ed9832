"""One stream's targets: follows whom the reasoner named, and never chooses for itself."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from orvos_core.tracking.associate import associate
from orvos_core.tracking.mask_track import MaskTrack
from orvos_core.tracking.referent import Referent
from orvos_core.types.geometry import Box, bounds, box_array, pairwise_ious
from orvos_core.types.result import Instance
from orvos_core.video.frames import OWN_BODY_SHARE, Frame
from orvos_core.video.stamps import has_ticked

if TYPE_CHECKING:
    from orvos_core.tracking.sam2.model import Sam2

_SAME_OBJECT_IOU = 0.3
_SAME_OUTLINE_IOU = 0.75
_SURE_OUTLINE_IOU = 0.85
_LOOSE_IOU, _DISAGREEMENT_S = 0.5, 0.7
_PROMPT_PERIOD_S = 2.0
"""Streams that came to an object at different times then begin alike, and share its track."""
_NEAR_IN_TIME_S = 0.5


class _Target(NamedTuple):
    referent: Referent
    track: MaskTrack
    agreed_s: float
    """When an answer's box last fitted its mask."""


class Followed(NamedTuple):
    """A tracker's masks after one step, by id. Later steps do not change it."""

    tracks: Mapping[int, MaskTrack] = {}

    def boxes_at(self, time_s: float) -> dict[int, Box]:
        """Of the targets that were in view at about that time."""
        steps = {id_: track.nearest(time_s) for id_, track in self.tracks.items()}
        return {
            id_: box
            for id_, (step_s, box) in steps.items()
            if box.area and abs(step_s - time_s) <= _NEAR_IN_TIME_S
        }

    def refuted(self) -> frozenset[int]:
        """The targets whose place now shows something else."""
        return frozenset(id_ for id_, track in self.tracks.items() if track.is_refuted)


class Tracker:
    """For one thread at a time."""

    def __init__(self, sam: "Sam2", ids: Iterator[int], exact: bool = True) -> None:
        """`ids` are for referents that have none. If `exact`, no other stream can change a mask."""
        self._sam, self._ids, self._exact = sam, ids, exact
        self._targets: dict[int, _Target] = {}
        self._dropped: dict[int, _Target] = {}
        """By the last answer. A lock that was asked for just before it may still name one."""
        self._passed: list[MaskTrack] = []
        """Held for the camera's other streams, which may be about to take the same steps."""

    def instances(self, frame: Frame) -> tuple[Instance, ...]:
        """The targets in view on `frame`, which was the last step. The best is first."""
        seen = []
        for id_, (referent, track, _) in self._targets.items():
            if (mask := track.mask) is not None and frame.self_mask is not None:
                own = mask & ~frame.self_mask
                mask = own if own.sum() > (1 - OWN_BODY_SHARE) * mask.sum() else None
            if mask is not None:
                seen.append(Instance(id_, referent.score, mask, label=referent.label))
        return tuple(sorted(seen, key=lambda instance: -instance.score))

    def followed(self) -> Followed:
        return Followed({id_: target.track for id_, target in self._targets.items()})

    def keep_only(self, id_: int) -> None:
        target = (self._dropped | self._targets).get(id_)
        self._targets, self._dropped = {id_: target} if target else {}, {}

    def step(self, frame: Frame) -> bool:
        """Follow every target to `frame`. True if that lost one."""
        before, self._passed = self._targets, []
        self._targets = {
            id_: target._replace(track=self._followed(target.track, frame))
            for id_, target in before.items()
        }
        return any(
            target.track.mask is None and before[id_].track.mask is not None
            for id_, target in self._targets.items()
        )

    def adopt(
        self,
        referents: Sequence[Referent],
        answered: Frame,
        frame: Frame,
        between: Callable[[], Iterable[Frame]] = tuple,
    ) -> None:
        """Make `referents` the targets. They are from `answered`; the last step was `frame`.

        A new one is followed through the frames `between`, so that it is not taken for a
        look-alike that has come to where it was.
        """
        known, targets = self._targets, {}
        for referent, id_ in zip(referents, self._identify(referents, answered), strict=True):
            old = known[id_].track if id_ in known else None
            overlap = old.nearest(answered.time_s)[1].iou(referent.box) if old else 0
            if not old or not overlap or (overlap < _SAME_OBJECT_IOU and referent.is_clear):
                track = self._start(referent, answered, frame, between())
                # SAM 2 outlines something in any box, even one where its object only used to be.
                is_guess = old and old.last_seen and old.mask is None and not referent.is_clear
                is_unfounded = old and is_guess and not old.is_borne_out_by(track, frame)
                if old and (is_unfounded or old.has_left_behind(track)):
                    track = old
            elif _still_serves(known[id_], referent, answered):
                track = old
            else:
                track = self._start(referent, answered, frame)
                # It was followed all the way, and the new outline has only jumped here.
                has_jumped = frame.index > answered.index and not track.box.intersect(old.box).area
                track = old if has_jumped and old.mask is not None else track
            agrees = track is not old or overlap >= _SAME_OUTLINE_IOU
            agreed_s = answered.time_s if agrees else known[id_].agreed_s
            targets[id_] = _Target(referent, track, agreed_s)
        self._targets, self._dropped = targets, {i: t for i, t in known.items() if i not in targets}

    def _identify(self, referents: Sequence[Referent], answered: Frame) -> list[int]:
        """One that has no id takes that of a target it overlaps, or a new one."""
        if all(referent.id for referent in referents):
            return [referent.id for referent in referents if referent.id]
        ids = list(self._targets)
        places = [self._targets[id_].track.nearest(answered.time_s)[1] for id_ in ids]
        overlaps = pairwise_ious(box_array([r.box for r in referents]), box_array(places))
        same = associate(np.where(overlaps >= _SAME_OBJECT_IOU, overlaps, 0))
        return [
            referent.id or (ids[same[i]] if i in same else next(self._ids))
            for i, referent in enumerate(referents)
        ]

    def _start(
        self, referent: Referent, answered: Frame, frame: Frame, between: Iterable[Frame] = ()
    ) -> MaskTrack:
        track = MaskTrack.start(self._sam, answered, referent.box, referent.mask)
        for waypoint in between:
            track = self._followed(track, waypoint)
        return self._followed(track, frame)

    def _followed(self, track: MaskTrack, frame: Frame) -> MaskTrack:
        self._passed += [track, track.followed(self._sam, frame, self._exact)]
        return self._passed[-1]


def _still_serves(target: _Target, referent: Referent, answered: Frame) -> bool:
    if referent.mask is not None or not referent.is_clear:
        return referent.mask is None
    track = target.track
    place = track.nearest(answered.time_s)[1]
    if (overlap := place.iou(referent.box)) < _SAME_OUTLINE_IOU:
        # A detector's box is often off for a moment, so it must disagree for a while. One that is
        # coming in by an edge shows more than the mask can know of.
        is_inside = not referent.box.is_cut_by(bounds(answered.rgb))
        is_brief = overlap >= _LOOSE_IOU and answered.time_s - target.agreed_s < _DISAGREEMENT_S
        return bool(referent.id and is_brief and (is_inside or referent.box.area < place.area))
    is_due = referent.id and has_ticked(track.began_s, answered.time_s, _PROMPT_PERIOD_S)
    return not (is_due and overlap >= _SURE_OUTLINE_IOU)
