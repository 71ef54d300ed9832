"""What the tracker keeps of one object, and how it is laid out for memory attention."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import max_pool2d, pad

from orvos_core.types.geometry import Box

_NEAR_WEIGHT = 8.0
_NEVER = -1e4
_GOLDEN_STEPS = (0.7548776662, 0.5698402910)
"""Multiples of these, one for each axis, spread evenly over a grid (Roberts's R2 sequence)."""


@dataclass(frozen=True)
class MemoryFrame:
    """What memory keeps of a prediction."""

    keys: Tensor
    """For each age, so that no later step works them out."""
    values: Tensor
    weights: Tensor
    pointer: Tensor
    """As rows as wide as the values."""


@dataclass(frozen=True)
class Memory:
    """One object's prompted frame and its last few predictions, newest first."""

    anchor: MemoryFrame
    recent: tuple[MemoryFrame, ...]
    place: Box
    """Where it was last seen."""

    def recall(self, pointer_times: Tensor) -> tuple[Tensor, ...]:
        """The follower's inputs. Slots that are still empty get no weight, so shapes never vary.

        `pointer_times` has a row for each number of steps back, from one.
        """
        held = [self.anchor, *self.recent]
        empty = len(pointer_times) - len(held)
        slots = held + [self.anchor] * empty
        rows = len(self.anchor.pointer)
        times = torch.cat([pointer_times[len(held) - 1, None], pointer_times[:-1]])
        key_weights = torch.cat([memorised.weights for memorised in held])
        weights = [
            pad(key_weights, (0, empty * len(self.anchor.weights)), value=_NEVER),
            pad(key_weights.new_zeros(len(held) * rows), (0, empty * rows), value=_NEVER),
        ]
        return (
            torch.cat([memorised.keys[age] for age, memorised in enumerate(slots)], dim=1),
            torch.cat([memorised.values for memorised in slots]),
            torch.cat([memorised.pointer for memorised in slots]),
            times.repeat_interleave(rows, 0),
            torch.cat(weights),
        )


def choose_cells(mask: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """The cells of the coarse map to remember, and the log of how many each stands for.

    Those at the object are favoured. It is priority sampling (Duffield et al. 2007), so attention
    gives the thinned background about the share that all of it would get.
    """
    inside = (max_pool2d(mask, 16) > 0.5).float()
    importance = 1 + (_NEAR_WEIGHT - 1) * max_pool2d(inside, 3, 1, 1).flatten()
    steps = torch.arange(1, inside.shape[-1] + 1, device=mask.device)
    lots = (steps[:, None] * _GOLDEN_STEPS[0] + steps * _GOLDEN_STEPS[1]).flatten() % 1
    # With the cell of no priority at the end, keeping all gives every one a weight of 1.
    priorities, cells = pad(importance / lots, (0, 1)).topk(min(most, len(lots)) + 1)
    cells = cells[:-1]
    return cells, (priorities[-1] / importance[cells]).clamp(min=1).log()
