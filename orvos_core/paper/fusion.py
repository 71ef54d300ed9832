"""Affinity fusion."""

from torch import Tensor
from torch.nn.functional import cosine_similarity

CONTEXT_WEIGHT = 0.1


def fuse(g: Tensor, s: Tensor) -> Tensor:
    """g~ from the target feature g (B x D) and the context features s (B x K x D); K may be 0."""
    alpha = cosine_similarity(s, g[:, None], dim=-1).softmax(dim=1)
    return g + CONTEXT_WEIGHT * (alpha[..., None] * s).sum(dim=1)
