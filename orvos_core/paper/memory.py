"""The reservoir encoder: from the entries that were read to L memory tokens."""

import torch
from torch import Tensor, nn

_LAYERS, _HEADS = 2, 8


def sinusoids(count: int, width: int) -> Tensor:
    """The Transformer's positions: sines in the even columns and cosines in the odd ones."""
    angles = torch.arange(count)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


class MemoryEncoder(nn.Module):
    """Works at its own width: at an 8B backbone's it would have 400 million weights."""

    positions: Tensor

    def __init__(self, outer_width: int, width: int, tokens: int, read_size: int) -> None:
        super().__init__()
        linear = nn.Linear(outer_width, width)
        self.narrow = nn.Sequential(nn.LayerNorm(outer_width), linear)
        self.queries = nn.Parameter(torch.randn(tokens, width))
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    width, _HEADS, 4 * width, dropout=0.0, batch_first=True, norm_first=True
                )
                for _ in range(_LAYERS)
            )
        )
        self.widen = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outer_width))
        self.register_buffer("positions", sinusoids(read_size, width), persistent=False)
        # Neighbouring positions differ little. Unless what they share is taken out, and the entries
        # start no larger than the rest, attention is slow to learn which entry is the newest.
        linear.bias.data = -self.positions.mean(0)
        nn.init.normal_(
            linear.weight, std=(self.positions.var(0).mean() / outer_width).sqrt().item()
        )

    def forward(self, entries: Tensor) -> Tensor:
        """B x n x D to B x L x D. With n = 0 the encoder sees its queries alone."""
        batch, count, _ = entries.shape
        placed = self.narrow(entries) + self.positions[:count]
        encoded = self.layers(torch.cat([self.queries.expand(batch, -1, -1), placed], dim=1))
        tokens: Tensor = self.widen(encoded[:, : len(self.queries)])
        return tokens
