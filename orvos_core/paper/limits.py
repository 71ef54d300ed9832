"""What a checkpoint knows of its own limits: the views it has seen, and when it is right."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, normalize

from orvos_core.paper.network import Encoded, Prediction

_CELLS_A_SIDE = 4
CUES = 3


def cells_of(frame: Encoded) -> Tensor:
    """SAM 2's features of each part of one view, as n x D."""
    return adaptive_avg_pool2d(frame.coarse.float(), _CELLS_A_SIDE)[0].flatten(1).T


def cues_of(prediction: Prediction) -> Tensor:
    """B x CUES: a constant, the odds of presence, and how sharp the mask's outline is."""
    logits, presence = prediction.mask_logits, prediction.presence_logits
    sharpness = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(min=1)
    return torch.stack([torch.ones_like(presence), presence.asinh(), sharpness.logit(0.01)], dim=1)


class Site(NamedTuple):
    """Parts of the views that were trained on. They may turn up anywhere in a new one."""

    cells: Tensor
    centre: Tensor
    """The mean cell of pictures in general."""
    least_likeness: Tensor

    @classmethod
    def of(cls, cells: Tensor, centre: Tensor, least_likeness: float = -1) -> "Site":
        return cls(normalize(cells - centre), centre, centre.new_tensor(least_likeness))

    def likeness(self, cells: Tensor) -> float:
        """The mean cosine of a view's cells with the known ones nearest to them."""
        return float((normalize(cells - self.centre) @ self.cells.T).amax(dim=1).mean())


class Limits(NamedTuple):
    site: Site | None = None
    calibration: Tensor | None = None
    """Weights from the cues to the log odds that a mask is right."""

    def score(self, prediction: Prediction) -> float:
        if self.calibration is None:
            return float(prediction.presence_logits[0].sigmoid())
        return float((cues_of(prediction)[0] @ self.calibration).sigmoid())

    def tensors(self) -> dict[str, Tensor]:
        named = self.site._asdict() if self.site else {}
        return named if self.calibration is None else named | {"calibration": self.calibration}

    @classmethod
    def from_tensors(cls, named: dict[str, Tensor]) -> "Limits":
        site = Site(*(named[name] for name in Site._fields)) if "cells" in named else None
        return cls(site, named.get("calibration"))
