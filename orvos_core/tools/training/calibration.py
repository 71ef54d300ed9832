"""Fits a checkpoint's limits: how unlike its site a view may be, and what its score means."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from orvos_core.paper.limits import CUES, Site, cells_of
from orvos_core.paper.network import Network
from orvos_core.runtime.samples import sample_photos
from orvos_core.tools.training.corpus import Reel
from orvos_core.tools.training.features import FeatureStore

_MAX_VIEWS = 256
_OWN_QUANTILE, _MARGIN = 0.02, 0.05
_MIN_MASKS = 20
_RIDGE = 1.0


class Outcome(NamedTuple):
    """A mask that the network gave on a labelled, held-out frame."""

    cues: Tensor
    cells: Tensor
    is_right: bool


def site_of(network: Network, features: FeatureStore, reels: Sequence[Reel], most: int) -> Site:
    """The bar lies halfway from photos of other places to the site's own views, or under those.

    An own view is compared with the other videos, and with the other half of its own.
    """
    frames = [(reel, i) for reel in reels for i in range(len(reel.video.frames))]
    count = min(len(frames), most, _MAX_VIEWS)
    chosen = [frames[n * len(frames) // count] for n in range(count)]
    views = torch.stack([cells_of(features.get(reel, reel.video.frames[i])) for reel, i in chosen])
    halves = [(reel, 2 * i < len(reel.video.frames)) for reel, i in chosen]
    photos = [cells_of(network.encode(rgb)) for rgb, _ in sample_photos()]
    centre = torch.cat(photos).mean(0)
    own: list[float] = []
    for half in dict.fromkeys(halves):
        is_in = torch.tensor([other == half for other in halves])
        rest = Site.of(views[is_in if is_in.all() else ~is_in].flatten(0, 1), centre)
        own += map(rest.likeness, views[is_in])
    whole = Site.of(views.flatten(0, 1), centre)
    halfway = (np.median(own) + np.mean([*map(whole.likeness, photos)])) / 2
    return _admitting(whole._replace(least_likeness=centre.new_tensor(halfway)), own)


def widened(site: Site, outcomes: Sequence[Outcome]) -> Site:
    """Held-out views on which the masks were right are of the site too."""
    return _admitting(site, [site.likeness(one.cells) for one in outcomes if one.is_right])


def calibration_of(outcomes: Sequence[Outcome]) -> Tensor | None:
    """Platt's logistic fit, whose targets stop short of 0 and 1. None from too few masks."""
    if len(outcomes) < _MIN_MASKS:
        return None
    cues = torch.stack([one.cues for one in outcomes])
    values, is_right = cues.double().cpu().numpy(), np.array([one.is_right for one in outcomes])
    targets = np.where(is_right, 1 - 1 / (is_right.sum() + 2), 1 / ((~is_right).sum() + 2))

    def cost(weights: np.ndarray) -> float:
        odds = values @ weights
        return float(
            (np.logaddexp(0, odds) - targets * odds).sum() + _RIDGE * (weights[1:] ** 2).sum()
        )

    # A surer network never gets a lower score. A ragged outline always gets one, even where the
    # held-out masks were all right, and so say nothing of what a wrong one looks like.
    bounds = [(None, None), (0, None), (1, None)]
    return cues.new_tensor(minimize(cost, np.zeros(CUES), bounds=bounds).x)


def _admitting(site: Site, likenesses: Sequence[float]) -> Site:
    if not likenesses:
        return site
    low = float(np.quantile(likenesses, _OWN_QUANTILE)) - _MARGIN
    return site._replace(least_likeness=site.least_likeness.clamp(max=low))
