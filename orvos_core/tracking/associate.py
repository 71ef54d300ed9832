"""Says which box is which track: one fitted probability, and the only assignment."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.special import logit

from orvos_core.tracking.appearance import Sighting
from orvos_core.tracking.config import TRACKING
from orvos_core.tracking.likeness import link_features
from orvos_core.tracking.perceptron import read_perceptrons
from orvos_core.tracking.sightings import Sightings
from orvos_core.tracking.track import Pixels, Track
from orvos_core.types.geometry import Box, Floats, box_array, pairwise_ious
from orvos_core.video.frames import Frame

LinkOdds = Callable[[Sequence[Track], Sequence[Sighting], Frame], Floats]


class Links(NamedTuple):
    owned: dict[Track, Sighting]
    new: list[Sighting]
    """The proposals that continue no track."""
    doubles: list[Track]
    """Second tracks on an object that has one."""
    covered: list[Track]
    """Those that have gone behind a look-alike."""
    doubtful: set[Sighting]
    """The boxes that may be of a track which has none."""


def associate(fits: NDArray[np.floating]) -> dict[int, int]:
    """Each row's column, for the best fit in all. A fit of 0 is never a pair."""
    # Squared, so that two poor links do not outweigh one good one.
    rows, columns = linear_sum_assignment(fits**2, maximize=True)
    return {int(i): int(j) for i, j in zip(rows, columns, strict=True) if fits[i, j] > 0}


def link_odds(tracks: Sequence[Track], found: Sequence[Sighting], frame: Frame) -> Floats:
    """The log odds that each track's object is in each box."""
    return read_perceptrons()["link"].log_odds(link_features(tracks, found, frame))


def link(tracks: Sequence[Track], seen: Sightings, frame: Frame, odds_of: LinkOdds) -> Links:
    found = [Sighting.of(box, seen, frame) for box in seen.proposals]
    found += [Sighting.of(box, seen, frame, False) for box in _faint_boxes(tracks, seen)]
    links = Links({}, [], [], [], set())
    if tracks and found:
        odds = np.where(_may_link(tracks, found, frame), odds_of(tracks, found, frame), -np.inf)
        pairs = associate(odds.clip(0))
        links.owned.update((tracks[i], found[j]) for i, j in pairs.items() if tracks[i].in_view)
        _settle_claims(tracks, found, odds, frame.time_s, links)
        lost = odds[[track not in links.owned for track in tracks]]
        is_doubtful = (lost > logit(TRACKING.doubt_chance)).any(axis=0)
        links.doubtful.update(compress(found, is_doubtful))
    taken = set(links.owned.values())
    links.new.extend(one for one in found if one.is_proposal and one not in taken)
    return links


def _settle_claims(
    tracks: Sequence[Track], found: Sequence[Sighting], odds: Floats, now_s: float, links: Links
) -> None:
    """Of the tracks that have no proposal: each is back, is another's double, or has none."""
    owned = links.owned
    overlaps = pairwise_ious(
        *(box_array([o.box for o in some]) for some in (owned.values(), found))
    )
    owners = [*owned]
    holders = {j: owners[i] for i, j in np.argwhere(overlaps >= TRACKING.same_box_iou).tolist()}
    holders |= {found.index(one): track for track, one in owned.items()}
    is_free = np.array([track not in owned or not owned[track].is_proposal for track in tracks])
    is_claim = (odds > 0) & is_free[:, None] & [one.is_proposal for one in found]
    claims = np.zeros_like(odds)
    for i, j in np.argwhere(is_claim).tolist():
        track, holder = tracks[i], holders.get(j)
        if holder is None:
            claims[i, j] = odds[i, j] * (track not in owned)
        elif holder is track:
            continue
        elif track.seems_there and track.box.iou(found[j].box) >= TRACKING.same_box_iou:
            if track.was_apart_from(holder):
                links.covered.append(track)
            elif track.hits > holder.hits:
                claims[i, j] = odds[i, j]
            else:
                links.doubles.append(track)
        elif track not in owned and _may_be_its_return(holder, track, now_s):
            claims[i, j] = odds[i, j]
    for i, j in associate(claims).items():
        if tracks[i].in_view or _chance(i, j, claims, tracks, found) >= TRACKING.return_chance:
            links.doubles.extend(filter(None, [holders.get(j)]))
            owned[tracks[i]] = found[j]
    for track in (*links.doubles, *links.covered):
        owned.pop(track, None)


def _may_be_its_return(young: Track, lost: Track, now_s: float) -> bool:
    began_s = young.history.seen_s
    return lost.detected_s < began_s > now_s - TRACKING.young_s and lost.hits >= young.hits


def _chance(
    i: int, j: int, claims: Floats, tracks: Sequence[Track], found: Sequence[Sighting]
) -> float:
    """Its rivals are the other objects that it could be, and the others that could be this one."""
    boxes = [k for k in np.flatnonzero(claims[i]).tolist() if not found[k].box.nests(found[j].box)]
    others = [
        k for k in np.flatnonzero(claims[:, j]).tolist() if tracks[k].was_apart_from(tracks[i])
    ]
    rivals = np.array([0, *claims[i, boxes], *claims[others, j]])
    return float(1 / (1 + np.exp(rivals - claims[i, j]).sum()))


def _may_link(
    tracks: Sequence[Track], found: Sequence[Sighting], frame: Frame
) -> NDArray[np.bool_]:
    """Only a proposal brings one back. After a long time it must be where it was left, and what
    stood still as the camera turned away must be about where that turn has taken it.
    """
    may = np.array([[t.in_view] for t in tracks]) | [one.is_proposal for one in found]
    centres = np.reshape([one.box.centre for one in found], (-1, 2))
    for row, track in zip(may, tracks, strict=True):
        is_old = not track.in_view and frame.time_s - track.seen_s >= TRACKING.return_s
        is_aside = track.was_still and track.shot_id is frame.shot_id and not track.is_inside
        if is_old or is_aside:
            is_near = np.hypot(*(centres - track.extent.centre).T) < track.view.width / 2
            row &= (is_near & (not is_old)) | [track.was_left_at(one.place) for one in found]
    return np.asarray(may)


def _faint_boxes(tracks: Sequence[Track], seen: Sightings) -> list[Box]:
    """Those nearest to each track in view that no proposal plainly continues."""
    tracks = [track for track in tracks if track.in_view and track.hits > 1]
    boxes = box_array([track.box for track in tracks])
    is_open = pairwise_ious(boxes, box_array(seen.proposals)).max(axis=1, initial=0) < 0.7
    chosen: set[int] = set()
    for track, ious, wanted in zip(tracks, pairwise_ious(boxes, seen.faint), is_open, strict=True):
        if wanted:
            most = 1 if track.pixels is Pixels.UNCHANGED else TRACKING.faint_boxes
            chosen.update(j for j in np.argsort(-ious)[:most] if ious[j] >= TRACKING.faint_iou)
    return [Box(*seen.faint[j].tolist()) for j in sorted(chosen)]
