"""What the link probability reads: how each track compares with each of a frame's boxes."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from orvos_core.tracking.appearance import Appearance, Sighting
from orvos_core.tracking.config import TRACKING
from orvos_core.tracking.objects import Look
from orvos_core.tracking.perceptron import Features
from orvos_core.tracking.track import Pixels, Track
from orvos_core.types.geometry import Floats, areas, box_array, pairwise_ious, shared_areas
from orvos_core.video.frames import Frame
from orvos_core.video.patches import hues


def link_features(tracks: Sequence[Track], found: Sequence[Sighting], frame: Frame) -> Features:
    """Tracks by boxes. Those whose names begin with "+" can only speak for a link as they rise."""
    placed, is_known = _in_space(tracks, found, frame)
    return {
        **_in_the_picture(tracks, found),
        **_in_looks(tracks, found),
        "+near in space": placed,
        "known in space": is_known,
        "in view": _column([t.in_view for t in tracks]),
        **{p.name.lower(): _column([t.pixels is p for t in tracks]) for p in Pixels},
        "undetected": np.log(_column([frame.time_s - t.detected_s for t in tracks]).clip(0.1, 8)),
        "same shot": _column([t.shot_id is frame.shot_id for t in tracks]),
        "was still": _column([t.was_still for t in tracks]),
        "expected in view": _column([t.extent.share_inside(t.view) for t in tracks]),
        "hits": np.log(_column([t.hits for t in tracks]).clip(1, 16)),
        "+proposed": [one.is_proposal for one in found],
        "cut off": [one.box.is_cut_by(tracks[0].view) for one in found],
    }


def _in_the_picture(tracks: Sequence[Track], found: Sequence[Sighting]) -> Features:
    boxes, extents = box_array([one.box for one in found]), box_array([t.extent for t in tracks])
    own, shared = box_array([t.box for t in tracks]), shared_areas(extents, boxes)
    sides, own_sides = (np.log((b[:, 2:] - b[:, :2]).clip(1)) for b in (boxes, extents))
    growth = sides - own_sides[:, None]
    centres, own_centres = ((b[:, :2] + b[:, 2:]) / 2 for b in (boxes, extents))
    gaps = np.linalg.norm(centres - own_centres[:, None], axis=2)
    stood, starts = _joined([[t.rest.box, t.history.first_box] for t in tracks])
    return {
        "+overlap at rest": np.maximum.reduceat(pairwise_ious(stood, boxes), starts),
        "+overlap": pairwise_ious(own, boxes),
        "+overlap to the edge": pairwise_ious(box_array([t.reach for t in tracks]), boxes),
        "+overlap before": pairwise_ious(box_array([t.last_extent for t in tracks]), boxes),
        "+inside": shared / areas(boxes).clip(1),
        "+covers": shared / areas(own).clip(1)[:, None],
        "+near": -np.log1p(gaps / np.exp(own_sides.mean(axis=1, keepdims=True))).clip(0, 3),
        "+size": -np.abs(growth.mean(axis=2)).clip(0, 2),
        "+shape": -np.abs(growth[..., 0] - growth[..., 1]).clip(0, 2),
    }


def _in_looks(tracks: Sequence[Track], found: Sequence[Sighting]) -> Features:
    """Against its present looks, and against the nearest of all that it has had."""
    looks: list[list[Appearance | Look]] = [
        [track.appearance, *track.appearance.looks] for track in tracks
    ]
    colours, starts = _joined([[look.colours for look in some] for some in looks])
    seen_colours = np.array([one.colours for one in found])
    descriptors, _ = _joined([[look.descriptor for look in some] for some in looks])
    cosines = {
        "colours": colours @ seen_colours.T,
        "hues": hues(colours) @ hues(seen_colours).T,
        "descriptor": descriptors @ np.array([one.detection.descriptor for one in found]).T,
    }
    features = {}
    for name, every in cosines.items():
        features[f"+{name}"] = _sharpened(every[starts])
        features[f"+{name} ever"] = _sharpened(np.maximum.reduceat(every, starts))
    classes = np.sqrt([one.detection.class_scores for one in found]).T
    patterns = np.array([one.patch.pattern for one in found]).T
    are_arms = np.array([one.detection.may_be_arm for one in found])
    return features | {
        "+class": np.sqrt([t.appearance.class_scores for t in tracks]) @ classes,
        "+pattern": np.array([t.patch.pattern for t in tracks]) @ patterns,
        "+pattern at rest": np.array([t.rest.patch.pattern for t in tracks]) @ patterns,
        "+arms": _column([t.appearance.is_mostly_an_arm for t in tracks]) * are_arms,
    }


def _in_space(tracks: Sequence[Track], found: Sequence[Sighting], frame: Frame) -> tuple[Any, Any]:
    """From the nearest of its last places. That says nothing if it could have walked there."""
    nowhere = (np.nan,) * 3
    seen = np.array([one.place or nowhere for one in found])
    own, starts = _joined([track.places or [nowhere] for track in tracks])
    metres = np.minimum.reduceat(cdist(own, seen), starts)
    free_s = [(frame.time_s - t.detected_s) * (t.is_agent or not t.was_still) for t in tracks]
    is_known = (metres < TRACKING.same_place_m) | (metres > TRACKING.walk_m_s * _column(free_s))
    nearness = np.log(TRACKING.same_place_m / metres.clip(0.01))
    return np.where(is_known, nearness, 0), is_known


def _joined(groups: Sequence[Sequence[Any]]) -> tuple[Any, Any]:
    """The rows of all groups, and where each group starts."""
    return np.array([*chain(*groups)]), np.cumsum([0, *map(len, groups[:-1])])


def _sharpened(cosines: Floats) -> Any:
    """Most of what a cosine tells is in its last few hundredths."""
    return -np.log(1.02 - cosines.clip(0, 1))


def _column(values: Sequence[object]) -> Floats:
    return np.array(values, np.float32)[:, None]
