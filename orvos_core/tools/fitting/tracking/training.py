"""Trains a perceptron whose odds can only rise with each feature that is marked "+"."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from orvos_core.tracking.perceptron import Features, Perceptron, stacked
from orvos_core.types.geometry import Floats

_WIDTHS = 32, 16, 1
_STAGES, _STEPS, _BATCH = 6, 700, 1024
_EASIEST = 1e-4
_RATE, _DECAY = 0.03, 1e-6


class Examples:
    """Rows of features, each with its label and weight last."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.rows: list[Floats] = []

    def add(self, features: Features, labels: Any, weights: Any) -> None:
        """Those of weight 0 are left out."""
        self.names = [*features]
        every = {**features, "label": labels, "weight": weights}
        rows = stacked(every, [*every])
        self.rows.append(rows[rows[..., -1] > 0])


def fitted(name: str, some: Sequence[Examples]) -> Perceptron:
    names = next(one.names for one in some if one.rows)
    rows = torch.from_numpy(np.vstack([rows for one in some for rows in one.rows]))
    x, labels, weights = rows[:, :-2], rows[:, -2], rows[:, -1]
    mean, spread = x.mean(0), x.std(0) + 1e-3
    x = (x - mean) / spread
    chance = torch.Generator().manual_seed(0)
    shapes = pairwise([len(names), *_WIDTHS])
    free = [torch.randn(inputs + 1, outputs, generator=chance) / 4 for inputs, outputs in shapes]
    rising = [torch.tensor([name.startswith("+") for name in names] + [False])]
    rising += [torch.arange(len(layer)) < len(layer) - 1 for layer in free[1:]]

    def layers() -> list[Tensor]:
        pairs = zip(free, rising, strict=True)
        return [torch.where(rises[:, None], softplus(one - 2), one) for one, rises in pairs]

    def odds(chosen: Tensor | slice) -> Tensor:
        h = x[chosen]
        for number, layer in enumerate(layers()):
            h = (h.tanh() if number else h) @ layer[:-1] + layer[-1]
        return h[:, 0]

    optimiser = torch.optim.Adam([layer.requires_grad_() for layer in free], _RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STAGES * _STEPS)
    for _ in range(_STAGES):
        # Most examples are soon easy, so the hard ones are drawn more often and weigh less.
        need = (odds(slice(None)).detach().sigmoid() - labels).abs().clip(_EASIEST).sqrt()
        drawn = torch.multinomial(weights * need, _STEPS * _BATCH, True, generator=chance)
        scale = (weights * need).sum() / weights.sum() / need
        for chosen in drawn.reshape(_STEPS, _BATCH):
            optimiser.zero_grad()
            loss = binary_cross_entropy_with_logits(odds(chosen), labels[chosen], scale[chosen])
            (loss + _DECAY * sum(layer[:-1].square().sum() for layer in layers())).backward()
            optimiser.step()
            schedule.step()
    with torch.no_grad():
        loss = binary_cross_entropy_with_logits(odds(slice(None)), labels, weights / weights.mean())
        print(f"{name}: {len(x)} examples, {int(labels.sum())} true, loss {loss:.4f}", flush=True)
        first, *rest = layers()
        scaled = first[:-1] / spread[:, None]
        first = torch.vstack([scaled, first[-1] - mean @ scaled])
    return Perceptron(names, [layer.numpy() for layer in (first, *rest)])
