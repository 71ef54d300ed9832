"""Which of an object's sightings its track starts from."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from orvos_core.tools.labelling.doubt import MIN_SCORE
from orvos_core.tools.labelling.outlines import Outline
from orvos_core.types.geometry import mask_iou
from orvos_core.video.frames import Frame

if TYPE_CHECKING:
    from orvos_core.tracking.sam2.model import Sam2

T = TypeVar("T")
_CANDIDATES, _TRIALS = 5, 6
_AREA_POWER = 0.2
"""SAM 2 outlines a part of a thing more often than it takes in a neighbour."""


class Sighting(NamedTuple):
    """What a stream took for a match on one frame."""

    frame: int
    id: int
    score: float
    outline: Outline


def by_object(sightings: Sequence[Sighting]) -> Iterator[list[Sighting]]:
    """As the stream told them apart. The one that was seen most comes first."""
    by_id: dict[int, list[Sighting]] = {}
    for one in sightings:
        by_id.setdefault(one.id, []).append(one)
    yield from sorted(by_id.values(), key=lambda own: -sum(one.score for one in own))


def best_seed(
    sam: "Sam2", frames: Callable[[int], Frame], sightings: Sequence[Sighting]
) -> Sighting | None:
    """Of a few from small to large, the one from which SAM 2 best redraws the others."""

    def merit(seed: Sighting) -> float:
        _, memory = sam.start(frames(seed.frame), seed.outline.box, seed.outline.mask)
        agreement = fmean(
            mask_iou(sam.follow(frames(one.frame), memory).mask, one.outline.mask)
            for one in _spread(sightings, _TRIALS)
        )
        return float(agreement * seed.score * seed.outline.area**_AREA_POWER)

    sure = sorted((s for s in sightings if s.score >= MIN_SCORE), key=lambda s: s.outline.area)
    if len(sure) < 3:
        return max(sure, key=lambda one: one.score, default=None)
    return max(_spread(sure, _CANDIDATES), key=merit)


def _spread(items: Sequence[T], most: int) -> list[T]:
    count = min(len(items), most)
    return [items[(2 * n + 1) * len(items) // (2 * count)] for n in range(count)]
