"""Settles which objects a clip holds and what each is, from all of its frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from orvos_core.api.segmenter import Segmenter
from orvos_core.query.program import Count, Describe, Program
from orvos_core.tools.labelling.clips import JpegClip
from orvos_core.tools.labelling.doubt import NEAR_MISS, answered
from orvos_core.tools.labelling.outlines import Outline
from orvos_core.tools.labelling.seeds import Sighting, best_seed, by_object
from orvos_core.tracking.mask_track import MaskTrack
from orvos_core.video.frames import Frame

_SAME_IOU = 0.5
_SHARED, _LEAST_IOU = 0.3, 0.1
"""Two things of one kind share no pixels, but a loose outline of the background covers both."""
_FEWEST_LOOKS = 6
_MAX_TRACKS = 32
"""For each description."""
_MEAN_SCORE = 0.5
"""Over the frames that show an object, with 0 where it was not taken for a match."""
_AT_TIMES = 0.15
_PLAIN_SCORE, _PLAIN_SIGHTINGS = 0.85, 3
_CLEAR_LEAD = 0.2
"""An object whose scores are this far below another's is a look-alike, or a poor example."""


@dataclass(eq=False)
class ClipObject:
    outlines: dict[int, Outline]
    """On the frames that show it."""
    votes: dict[Describe, dict[int, float]] = field(default_factory=dict)
    """The score of each sighting of it, by description and frame."""


@dataclass
class Matches:
    """Of one description, throughout a clip."""

    sure: list[ClipObject] = field(default_factory=list)
    possible: list[ClipObject] = field(default_factory=list)
    """These too may match, so no label may depend on them."""
    doubted: set[int] = field(default_factory=set)
    """Frames on which something else nearly matched."""


class Survey:
    """Looks at a clip as a stream would, and then follows what it saw both ways in time."""

    def __init__(
        self,
        segmenter: Segmenter,
        clip: JpegClip,
        fps: float,
        wanted: Sequence[Describe],
        period_s: float,
    ) -> None:
        """The streams see a frame every `period_s`. The tracker sees them all."""
        self._sam, self._clip, self._fps = segmenter.models.sam, clip, fps
        self._stride = stride = max(min(round(period_s * fps), len(clip.jpegs) // _FEWEST_LOOKS), 1)
        self._looked_at = range(0, len(clip.jpegs), stride)
        self._sightings: dict[Describe, list[Sighting]] = {one: [] for one in wanted}
        self._doubted: dict[Describe, set[int]] = {one: set() for one in wanted}
        plurals = {one: Program(target=Count(of=one)).model_dump_json() for one in wanted}
        self._streams = {one: segmenter.stream(query) for one, query in plurals.items()}
        self._camera = segmenter.stream().new_camera()
        self._objects: list[ClipObject] = []

    def look(self, index: int) -> None:
        """Give it each frame's number in turn."""
        if not self._streams or index not in self._looked_at:
            return
        frame = self._camera.observe(self._clip.image(index), index / self._fps)
        for wanted, sightings in self._sightings.items():
            result = answered(self._streams[wanted], frame)
            sightings += [
                Sighting(index, o.id, o.score, Outline.of(o.mask)) for o in result.instances
            ]
            if result.near_miss >= NEAR_MISS:
                self._doubt(wanted, index)

    def settle(self) -> dict[Describe, Matches]:
        frames = self._clip.seekable(self._fps)
        for wanted, sightings in self._sightings.items():
            seeds = iter(range(_MAX_TRACKS))
            for own in by_object(sightings):
                while (left := self._vote(own, wanted)) and next(seeds, None) is not None:
                    if not (seed := best_seed(self._sam, frames, left)):
                        break
                    self._follow(frames, seed, wanted).votes.setdefault(wanted, {})
                for sighting in left:
                    self._doubt(wanted, sighting.frame)
        return {wanted: self._matches(wanted) for wanted in self._sightings}

    def _vote(self, sightings: Sequence[Sighting], wanted: Describe) -> list[Sighting]:
        """Counts each for its object, and gives those that have none yet."""
        left = []
        for one in sightings:
            if owner := self._owner(one, wanted):
                votes = owner.votes.setdefault(wanted, {})
                votes[one.frame] = max(votes.get(one.frame, 0), one.score)
            else:
                left.append(one)
        return left

    def _follow(
        self, frames: Callable[[int], Frame], seed: Sighting, wanted: Describe
    ) -> ClipObject:
        sam = self._sam

        def steps(way: range) -> Iterator[MaskTrack]:
            track = MaskTrack.start(sam, frames(seed.frame), seed.outline.box, seed.outline.mask)
            for index in way:
                yield (track := track.followed(sam, frames(index), exact=False))

        own = ClipObject({seed.frame: seed.outline})
        self._objects.append(own)
        own = self._extend(own, steps(range(seed.frame + 1, len(self._clip.jpegs))), wanted)
        return self._extend(own, steps(range(seed.frame)[::-1]), wanted)

    def _extend(self, own: ClipObject, steps: Iterator[MaskTrack], wanted: Describe) -> ClipObject:
        """A track ends where it runs into a known object, and is that one if it fills its gaps."""
        for step in steps:
            if step.mask is None:
                continue
            outline = Outline.of(step.mask)
            if not (known := self._owner(Sighting(step.index, 0, 0, outline), wanted)):
                own.outlines.setdefault(step.index, outline)
                continue
            if not own.votes and known.outlines.keys().isdisjoint(own.outlines):
                known.outlines |= own.outlines
                self._objects.remove(own)
                return known
            break
        return own

    def _owner(self, sighting: Sighting, wanted: Describe) -> ClipObject | None:
        """One with its outline, or a match that it is a part or a looser outline of."""
        best, most = None, 0.0
        for one in self._objects:
            if other := one.outlines.get(sighting.frame):
                iou, nested = sighting.outline.overlaps(other)
                is_alike = wanted in one.votes and nested >= _SHARED and iou >= _LEAST_IOU
                is_same = iou >= _SAME_IOU or is_alike
                if is_same and iou > most:
                    best, most = one, iou
        return best

    def _doubt(self, wanted: Describe, index: int) -> None:
        self._doubted[wanted].update(range(index - self._stride + 1, index + self._stride))

    def _matches(self, wanted: Describe) -> Matches:
        matches, usual = Matches(doubted=self._doubted[wanted]), dict[ClipObject, float]()
        for one in self._objects:
            scores = list(one.votes.get(wanted, {}).values())
            share = len(scores) / max(len(one.outlines.keys() & self._looked_at), 1)
            is_plain = sum(score >= _PLAIN_SCORE for score in scores) >= _PLAIN_SIGHTINGS
            is_steady = len(scores) > 1 and share * fmean(scores) >= _MEAN_SCORE
            if is_steady or (is_plain and share >= _AT_TIMES):
                usual[one] = max(fmean(scores), _PLAIN_SCORE * is_plain)
            elif is_plain or share >= _AT_TIMES:
                matches.possible.append(one)
        for one, score in usual.items():
            is_behind = score < max(usual.values()) - _CLEAR_LEAD
            (matches.possible if is_behind else matches.sure).append(one)
        return matches


def support(one: ClipObject, wanted: Describe) -> float:
    return sum(one.votes.get(wanted, {}).values())
