"""Each of the paper's formulas against a calculation that shares no code with it."""

import math
from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from orvos_core.paper.fusion import fuse
from orvos_core.paper.memory import MemoryEncoder
from orvos_core.paper.network import Prediction
from orvos_core.paper.sequence import ContextTokens
from orvos_core.paper.settings import NetworkConfig
from orvos_core.tools.training.loss import WEIGHTS, Moment, step_terms
from orvos_core.tools.training.recipe import Recipe
from orvos_core.types.reservoir import uniform

seeds = st.integers(0, 2**16)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


@given(seeds, st.integers(0, 5))
def test_affinity_fusion(seed, k):
    g, *s = np.random.default_rng(seed).normal(size=(k + 1, 7))
    weights = [math.exp(g @ si / math.sqrt((g @ g) * (si @ si))) for si in s]
    expected = g + 0.1 * sum(w / sum(weights) * si for w, si in zip(weights, s, strict=True))
    fused = fuse(torch.tensor(g)[None], torch.tensor(np.reshape(s, (1, k, 7))))
    assert np.allclose(fused[0], expected)


@given(st.integers(0, 3000), st.integers(2, 40))
def test_the_uniform_read(n, size):
    spread = [math.floor(Fraction(k, size - 1) * (n - 1)) + 1 for k in range(size)]
    assert uniform(n, size) == (spread if n > size else list(range(1, n + 1)))


@pytest.mark.parametrize("n", [0, 1, 5])
def test_the_reservoir_encoder(n):
    torch.manual_seed(n)
    encoder = MemoryEncoder(outer_width=10, width=16, tokens=3, read_size=5).double()
    w = {name: weight.detach().numpy() for name, weight in encoder.named_parameters()}
    entries = np.random.default_rng(n).normal(size=(n, 10))

    def linear(x, name):
        return x @ w[f"{name}weight"].T + w[f"{name}bias"]

    def norm(x):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)

    places = [
        [(math.cos if i % 2 else math.sin)(p / 10000 ** (i // 2 * 2 / 16)) for i in range(16)]
        for p in range(n)
    ]
    x = np.vstack([w["queries"], linear(norm(entries), "narrow.1.") + np.reshape(places, (n, 16))])
    for layer in ("layers.0.", "layers.1."):
        q, k, v = np.split(linear(norm(x), f"{layer}self_attn.in_proj_"), 3, axis=1)
        heads = [softmax(q[:, h] @ k[:, h].T / 2**0.5) @ v[:, h] for h in np.split(np.r_[:16], 8)]
        x = x + linear(np.hstack(heads), f"{layer}self_attn.out_proj.")
        x = x + linear(np.maximum(linear(norm(x), f"{layer}linear1."), 0), f"{layer}linear2.")
    expected = linear(norm(x[:3]), "widen.1.")
    assert np.allclose(encoder(torch.tensor(entries)[None])[0].detach(), expected, atol=1e-6)


@given(seeds, st.booleans())
def test_the_loss(seed, present):
    rng = np.random.default_rng(seed)
    logits, words, presence = rng.normal(size=(4, 4)), rng.normal(size=(3, 9)), rng.normal()
    mask = (rng.random((4, 4)) < 0.5 * present).astype(float)
    p, sure = 1 / (1 + np.exp(-logits)), 1 / (1 + math.exp(-presence))
    expected = (
        -np.log(softmax(words)[[0, 1, 2], [0, 0, 1]]).mean()
        - 2.0 * np.log(np.where(mask, p, 1 - p)).mean()
        + 0.5 * (1 - (2 * (p * mask).sum() + 1) / (p.sum() + mask.sum() + 1))
        - math.log(sure if present else 1 - sure)
    )
    logits, words, presence, mask, flag = (
        torch.tensor(np.array([x], float)) for x in (logits, words, presence, mask, present)
    )
    prediction = Prediction(logits, presence, torch.tensor([0, 0, 1]), None, None)
    terms = step_terms(prediction, words, Moment(None, mask, flag, None))
    assert np.dot(terms[0].numpy(), list(WEIGHTS.values())) == pytest.approx(expected)


def test_context_tokens_are_means_of_their_cells_and_mark_motion_inside_one():
    def pooled(frame, side, following=None):
        tokens = ContextTokens(5, NetworkConfig(context_side_tokens=side))
        return tokens([frame], frame if following is None else following)[0]

    frame = torch.rand(2, 3, 5, 4, 4)
    moved = frame.clone()
    moved[..., 2, :2] = frame[..., 2, :2].flip(-1)
    is_marked = (pooled(frame, 2, moved) != pooled(frame, 2)).any(2)
    assert is_marked[0, 0].tolist() == [[False, False], [True, False]]
    assert torch.allclose(pooled(frame, 2)[..., 1, 0], frame[..., 2:, :2].mean((-1, -2)))
    assert torch.equal(pooled(frame, 9), frame)


def test_the_learning_rate_rises_and_falls():
    recipe = Recipe(steps=6, warmup_steps=2, learning_rate=4)
    assert [recipe.learning_rate_at(step) for step in range(1, 7)] == [2, 4, 4, 3, 2, 1]
