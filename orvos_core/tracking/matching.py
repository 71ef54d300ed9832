"""How well each track fits each of a frame's boxes."""

import math
from collections.abc import Sequence

import numpy as np

from orvos_core.tracking.appearance import Sighting
from orvos_core.tracking.associate import associate
from orvos_core.tracking.events.log import EventKind
from orvos_core.tracking.sightings import Sightings
from orvos_core.tracking.track import Pixels, Track
from orvos_core.types.geometry import Box, Floats, box_array, pairwise_ious
from orvos_core.video.frames import Frame

SAME_BOX_IOU = 0.55
_FAINT_IOU = 0.3
_FAINT_FOR_EACH = 3
_LAST_PLACE_WEIGHT = 0.7
_MAX_GROWTH = 3.0
_REACH = 2.0
"""Own sizes that an object whose pixels were not found may have gone."""
_RETURN_COLOURS = 0.88
_RETURN_DESCRIPTOR = 0.7
_RETURN_CLASSES = 0.5


def match(tracks: Sequence[Track], seen: Sightings, frame: Frame) -> dict[Sighting, Track | None]:
    """The boxes that continue a track, and the proposals that do not."""
    proposals = list(seen.proposals)
    found = [Sighting.of(box, seen, frame.keyframe, True) for box in proposals]
    faint = _faint_boxes(tracks, seen.faint, box_array(proposals))
    found += [Sighting.of(box, seen, frame.keyframe, False) for box in faint]
    links = associate(_fits(tracks, found)) if tracks and found else {}
    owners = {found[j]: tracks[i] for i, j in links.items()}
    return {one: owners.get(one) for one in found if one.is_proposal or one in owners}


def recognise(lost: Sequence[Track], young: Sequence[Track]) -> list[tuple[Track, Track]]:
    """Pairs of a track that was lost, and one that has since begun with the same looks."""
    fits = np.zeros((len(lost), len(young)))
    if not fits.size:
        return []
    looks = [[old.appearance, *old.appearance.looks] for old in lost]
    starts = np.cumsum([0, *map(len, looks[:-1])])
    colours, descriptors = (
        np.maximum.reduceat(
            np.array([getattr(look, name) for some in looks for look in some])
            @ np.array([getattr(new.appearance, name) for new in young]).T,
            starts,
        )
        for name in ("colours", "descriptor")
    )
    is_alike = (colours >= _RETURN_COLOURS) & (descriptors >= _RETURN_DESCRIPTOR)
    for i, j in np.argwhere(is_alike):
        old, new = lost[i], young[j]
        growth = min(abs(np.log(new.box.area / look.box.area)) for look in old.appearance.looks)
        is_cut_off = new.box.is_cut_by(new.view)
        is_later = new.history.seen_s > old.detected_s
        is_akin = (
            np.sqrt(old.appearance.class_scores) @ np.sqrt(new.appearance.class_scores)
            >= _RETURN_CLASSES
        )
        # What has slid out by one edge as the camera turned does not come in by another.
        is_afar = math.dist(old.extent.centre, new.box.centre) > new.view.width / 2
        has_jumped = (
            is_afar and old.was_still and old.shot_id is new.shot_id and old.box != old.extent
        )
        is_in_place = old.shares_place_with(new)
        is_plausible = not has_jumped and (is_cut_off or growth < np.log(_MAX_GROWTH))
        if is_akin and is_later and (is_in_place or is_plausible):
            looks_alike = (
                colours[i, j] + descriptors[i, j] + old.pattern_likeness(new) + is_in_place
            )
            fits[i, j] = looks_alike + (old.score + old.extent.iou(new.box)) / 4
    return [(lost[i], young[j]) for i, j in associate(fits).items()]


def _faint_boxes(tracks: Sequence[Track], faint: Floats, proposals: Floats) -> list[Box]:
    """Those nearest to each track that no proposal plainly continues."""
    boxes = box_array([track.box for track in tracks])
    is_open = pairwise_ious(boxes, proposals).max(axis=1, initial=0) < 0.7
    chosen: set[int] = set()
    for track, overlaps, wanted in zip(tracks, pairwise_ious(boxes, faint), is_open, strict=True):
        if wanted and track.hits > 1:
            most = 1 if track.pixels is Pixels.UNCHANGED else _FAINT_FOR_EACH
            chosen.update(j for j in np.argsort(-overlaps)[:most] if overlaps[j] >= _FAINT_IOU)
    return [Box(*faint[j].tolist()) for j in sorted(chosen)]


def _fits(tracks: Sequence[Track], found: Sequence[Sighting]) -> Floats:
    def column(values: Sequence[object]) -> Floats:
        return np.array(values, np.float32)[:, None]

    own, boxes = box_array([t.box for t in tracks]), box_array([one.box for one in found])
    is_placed = column([t.pixels in (Pixels.UNCHANGED, Pixels.FOUND) for t in tracks]) > 0
    # Flow loses a small object that the camera follows, so its last place counts too.
    last = pairwise_ious(box_array([t.last_extent for t in tracks]), boxes) * _LAST_PLACE_WEIGHT
    reach = pairwise_ious(box_array([track.reach for track in tracks]), boxes)
    overlap = np.maximum.reduce([pairwise_ious(own, boxes), reach, last * ~is_placed])
    seen_colours = np.array([one.colours for one in found]).T
    colours = np.maximum(
        np.array([t.appearance.colours for t in tracks]) @ seen_colours,
        np.array([t.rest.colours for t in tracks]) @ seen_colours,
    )
    descriptors = np.array([one.detection.descriptor for one in found]).T
    kind = np.array([t.appearance.descriptor for t in tracks]) @ descriptors
    sizes = [np.sqrt((b[:, 2:] - b[:, :2]).clip(1).prod(axis=1)) for b in (own, boxes)]
    centres = [(b[:, :2] + b[:, 2:]) / 2 for b in (own, boxes)]
    gap = np.linalg.norm(centres[0][:, None] - centres[1], axis=2) / sizes[0][:, None]
    is_its_size = np.abs(np.log(sizes[0][:, None] / sizes[1])) < np.log(_MAX_GROWTH) / 2
    is_proposal = np.array([one.is_proposal for one in found])
    are_arms = column([t.label == "robot arm" for t in tracks]) * [
        one.detection.may_be_arm for one in found
    ]
    is_link = np.where(
        is_placed,
        (overlap >= SAME_BOX_IOU)
        | ((overlap >= 0.35) & (colours >= 0.85) & (kind >= 0.8))
        | ((reach >= 0.35) & (colours >= 0.7) & (column([t.reach != t.box for t in tracks]) > 0)),
        ((overlap >= SAME_BOX_IOU) & (colours >= 0.7) & is_proposal)
        | ((overlap >= 0.3) & (colours >= 0.8))
        | ((gap <= _REACH) & is_its_size & (colours >= 0.9) & (kind >= 0.7) & is_proposal),
    ) | ((overlap >= 0.3) & (are_arms > 0))
    is_link &= (sizes[1] < 2 * sizes[0][:, None]) | (reach >= SAME_BOX_IOU)
    is_link &= (
        is_proposal | (column([t.pixels is not Pixels.GONE for t in tracks]) > 0) | (colours >= 0.9)
    )
    is_back = (colours >= _RETURN_COLOURS) & (overlap >= 0.4) & is_proposal
    # One that has left for good must be known by its looks, as another may be in its place.
    is_back &= column([t.history.last(EventKind.LEFT) != t.seen_s for t in tracks]) > 0
    is_link &= (column([t.in_view for t in tracks]) > 0) | is_back
    standing = column([t.score * min(t.hits, 4) / 4 for t in tracks])
    fit = overlap + 2 * (colours - 0.7).clip(0) + kind / 2 + 0.3 * is_proposal - gap / 10
    scores = column([t.score for t in tracks]), np.array([one.score for one in found])
    fit += np.minimum(*scores)
    return np.where(is_link, (fit + 0.4 * standing + 0.6 * are_arms).clip(0.01), 0)
