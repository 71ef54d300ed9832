"""Plays a clip to a scene, and labels each decision that the scene has to make."""

import itertools
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from orvos_core import Depth, Intrinsics, Segmenter
from orvos_core.datasets.tracked import ARM, TrackedClip
from orvos_core.engine.models import LoadedModels
from orvos_core.tools.fitting.tracking.training import Examples
from orvos_core.tools.fitting.tracking.truth import MATCH_IOU, NEAR_IOU, Truth
from orvos_core.tracking.appearance import Sighting
from orvos_core.tracking.hierarchy import Nested
from orvos_core.tracking.likeness import link_features
from orvos_core.tracking.objects import Scene
from orvos_core.tracking.perceptron import Features, Perceptron
from orvos_core.tracking.scene import SceneTracker
from orvos_core.tracking.track import Track
from orvos_core.types.geometry import Floats
from orvos_core.video.frames import Frame, FrameSource

_EASY_SHARE = 0.05
"""Of the pairs that are plainly apart, those that are kept, with more weight."""
_TAKEN_WEIGHT = 0.05
"""Of a lost track against a box that has its own. The assignment settles that, not the odds."""
_RETURN_WEIGHT = 4
"""A return is rare, and a mistake in it lasts."""
_HIDING_WEIGHT = 4
"""Against listing a box too many, that of leaving out a real thing."""
_FILLED = 0.35
"""Of a box, by things, for it to be a stack of them and not the table that they stand on."""


class LinkTeacher:
    """Gives a scene its link odds: a fit's, or else the truth's."""

    def __init__(self, fit: Perceptron | None, chance: np.random.Generator) -> None:
        self.examples = Examples()
        self.truth: Truth
        self._fit, self._chance = fit, chance
        self._ious: dict[int, Floats] = {}
        """The most that each track has overlapped each thing."""
        self._owners: dict[int, int] = {}

    def __call__(self, tracks: Sequence[Track], found: Sequence[Sighting], frame: Frame) -> Floats:
        features = link_features(tracks, found, frame)
        seen = self.truth.ious([one.box for one in found])
        things = seen.argmax(axis=1) * (seen.max(axis=1) >= MATCH_IOU)
        owners = np.array([self._owners.get(track.id, 0) for track in tracks])
        before = np.array([self._ious.get(track.id, np.ones(seen.shape[1])) for track in tracks])
        in_view = np.array([[track.in_view] for track in tracks])
        is_same = (owners[:, None] == things) & (things > 0)
        has_been_on = (before[:, things] >= NEAR_IOU) & ~(in_view & (owners[:, None] > 0))
        is_unclear = (seen.T[owners] >= NEAR_IOU) | has_been_on
        is_known = is_same | (((owners[:, None] > 0) | (things > 0)) & ~is_unclear)
        if self._fit:
            odds = self._fit.log_odds(features)
        else:
            by_overlap = 10 * (features["+overlap"] * in_view - 0.4)
            odds = np.where(is_known, np.where(is_same, 8 + by_overlap, -8), by_overlap)
        is_taken = ((odds > 0) & in_view & (features["hits"] > 2)).any(axis=0)
        weights = is_known * np.where(is_taken & ~in_view & ~is_same, _TAKEN_WEIGHT, 1)
        weights *= np.where(in_view, 1, _RETURN_WEIGHT)
        is_easy = ~is_same & (features["+overlap"] == 0) & (features["+hues ever"] < 2)
        kept = (self._chance.random(odds.shape) < _EASY_SHARE) / _EASY_SHARE
        self.examples.add(features, is_same, weights * np.where(is_easy, kept, 1))
        return odds

    def note(self, scene: Scene) -> None:
        """Which thing each track is now on. It stays one's while its box is near that."""
        detected = [one for one in scene.objects if not one.misses]
        for one, ious in zip(detected, self.truth.ious([o.box for o in detected]), strict=True):
            self._ious[one.id] = np.maximum(ious, self._ious.get(one.id, 0))
            owner = self._owners.get(one.id, 0)
            is_matched = ious.max() >= MATCH_IOU
            self._owners[one.id] = ious.argmax() if is_matched else owner * (ious[owner] > 0.1)


class NestingTeacher:
    """Labels each box that lies in another, and answers with the truth."""

    def __init__(self, links: LinkTeacher) -> None:
        self.parts, self.items, self._links = Examples(), Examples(), links

    def __call__(self, pairs: Sequence[Nested], features: Features) -> tuple[Floats, Floats]:
        truth, rows = self._links.truth, np.arange(len(pairs))
        under = {track: truth.thing_under(track.box) for track in {*itertools.chain(*pairs)}}
        inner, outer = np.array([[under[track] for track in pair] for pair in pairs]).T
        inner_ious, outer_ious = (truth.ious([p[side].box for p in pairs]) for side in (0, 1))
        fit, outer_fit = inner_ious[rows, inner], outer_ious[rows, inner]
        is_part = (inner == outer) & (inner > 0) & ((outer_fit >= fit) | (inner == ARM))
        is_filled = np.array([truth.share_filled(pair.outer.box) >= _FILLED for pair in pairs])
        is_another = (outer != inner) & ((outer_ious[rows, outer] >= MATCH_IOU) | (outer == ARM))
        is_item = (fit >= MATCH_IOU) & (fit > outer_fit) & is_filled & ~is_another & ~is_part
        is_known = (inner > 0) | (outer > 0)
        hidden = (self.parts, is_part, fit), (self.items, is_item, outer_ious[rows, outer])
        for examples, labels, own_fit in hidden:
            costs = np.where((own_fit >= MATCH_IOU) & ~labels, _HIDING_WEIGHT, 1)
            examples.add(features, labels, is_known * costs)
        return is_part - np.float32(0.5), is_item - np.float32(0.5)


def replayed(
    clip: TrackedClip, perceptrons: Mapping[str, Perceptron], seed: int
) -> dict[str, Examples]:
    """Some clips lose their depth, and some updates are skipped, as when the models are busy."""
    models, source = _models(clip.folder.parent / "cache"), FrameSource()
    assert models.detect
    own = zlib.crc32(clip.folder.name.encode())
    chance = np.random.default_rng([own, seed])
    has_depth, skipped = clip.intrinsics and (own + seed) % 2, chance.choice([0, 0, 0.5])
    teacher = LinkTeacher(perceptrons.get("link"), chance)
    nesting, ids = NestingTeacher(teacher), itertools.count(1)
    tracker = SceneTracker(models.detect, models.profile.select, ids, teacher, nesting)
    between = []
    for index, record in enumerate(clip.frames):
        depth = Depth(clip.depth_m(index), Intrinsics(*clip.intrinsics)) if has_depth else None
        pose = record["pose"] if has_depth else None
        between.append(source.observe(clip.rgb(index), record["stamp_s"], depth, pose=pose))
        if index in clip.scored and chance.random() >= skipped:
            teacher.truth = Truth(clip.ids(index))
            teacher.note(tracker.update(between[-1], between))
            between = []
    return {"link": teacher.examples, "part": nesting.parts, "item": nesting.items}


@cache
def _models(cache: Path) -> LoadedModels:
    return Segmenter.load("cpu", cache=cache).models
