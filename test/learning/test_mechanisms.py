"""A quick ablation: two clips end on the same picture, and only their past tells the target."""

import numpy as np
import pytest
import torch

from orvos_core.paper.network import Encoded
from orvos_core.tools.training.loss import Moment, Unrolled

LANES = slice(0, 8), slice(8, 16)


def picture(marked=None):
    rgb = np.full((64, 64, 3), 60, np.uint8)
    rgb[6:26, 20:44], rgb[38:58, 20:44] = (255, 0, 0), (0, 255, 0)
    if marked is not None:
        rgb[32 * marked : 32 * marked + 32] = np.roll(rgb[32 * marked : 32 * marked + 32], 18, 1)
    return rgb


def tells_them_apart(network, steps_ago):
    """Trains on two clips, in each of which one square has jumped, and tests their last frames."""
    masks = torch.zeros(2, 16, 16)
    masks[0, 2:6, 5:11] = masks[1, 10:14, 5:11] = 1
    first = Encoded.batch([network.encode(picture(lane)) for lane in (0, 1)])
    same = Encoded.batch([network.encode(picture())] * 2)
    moments = [
        Moment(frame, masks, torch.ones(2), torch.ones(2)) for frame in [first] + [same] * steps_ago
    ]
    queries, weights = ["the one that is moving"] * 2, list(network.trained().values())
    optimizer = torch.optim.Adam(weights, 2e-3)
    for _ in range(180):
        optimizer.zero_grad()
        Unrolled(network)(queries, moments).sum().backward()
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
    history = network.begin(queries)
    *_, last = (network.step(moment.frame, history) for moment in moments)
    shown = last.mask_logits > 0
    return bool(((shown & (masks > 0)).sum((1, 2)) / (shown | (masks > 0)).sum((1, 2)) > 0.7).all())


@pytest.mark.parametrize(
    ("steps_ago", "parts", "learns"),
    [
        (1, {"context_frames": 1, "reservoir": "none"}, True),
        (1, {"context_frames": 0, "reservoir": "none"}, False),
        (2, {"context_frames": 1}, True),
        (2, {"context_frames": 1, "reservoir": "none"}, False),
    ],
)
def test_context_and_memory_each_teach_what_nothing_else_can(build, steps_ago, parts, learns):
    assert tells_them_apart(build(**parts), steps_ago) == learns
