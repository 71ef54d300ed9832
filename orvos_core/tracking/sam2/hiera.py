"""SAM 2's image encoder, as graphs. Each gives the coarse, the finest and the fine map."""

from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention


class Sam2Encoder(nn.Module):
    def __init__(self, net: Any) -> None:
        super().__init__()
        self.encoder = net.vision_encoder
        self.finest, self.fine = net.mask_decoder.conv_s0, net.mask_decoder.conv_s1

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        finest, fine, coarse = self.encoder(pixels, return_dict=True).fpn_hidden_states
        return coarse, self.finest(finest), self.fine(fine)


def settings(net: Any) -> dict[str, Any]:
    """It unrolls if its windows nest, and tile the input with no padding."""
    vision = net.config.vision_config
    first, second, third, last = vision.backbone_config.window_size_per_stage
    is_nested = (first, second, third) == (8, 4, 2 * last)
    is_usual = list(vision.fpn_top_down_levels) == [2, 3] and vision.fpn_kernel_size == 1
    return {"unrolls": is_nested and is_usual and not net.config.image_size % (32 * last)}


class Sam2UnrolledEncoder(nn.Module):
    """The same function, in two thirds of the time when quantised.

    Tokens are kept in an order where every window, and every four that are pooled, lie side by
    side (Ryali et al. 2023, Hiera). So nothing is moved between layers, and each layer's bias and
    activation fuse with its product.
    """

    order: Tensor
    positions: Tensor

    def __init__(self, net: Any) -> None:
        super().__init__()
        backbone, decoder = net.vision_encoder.backbone, net.mask_decoder
        self.embed, self.blocks = backbone.patch_embed.projection, backbone.blocks
        self._ends, self._side = backbone.stage_ends, net.config.image_size // 4
        window = backbone.config.window_size_per_stage[-1]
        axis = self._side // 8 // window, window, 2, 2, 2
        cells = torch.arange(self._side**2, device=net.device).view(*axis, *axis)
        self.register_buffer("order", cells.permute(0, 5, 1, 6, 2, 7, 3, 8, 4, 9).flatten())
        positions = backbone._get_pos_embed((self._side, self._side)).flatten(1, 2)
        self.register_buffer("positions", positions[:, self.order])
        self.qkv = nn.ModuleList(
            nn.ModuleList(map(_linear, layer.weight.chunk(3), layer.bias.chunk(3)))
            for layer in (block.attn.qkv for block in self.blocks)
        )
        finest, fine, *coarse = net.vision_encoder.neck.convs[::-1]
        pairs = (finest, decoder.conv_s0), (fine, decoder.conv_s1), *((one,) for one in coarse)
        self.neck = nn.ModuleList(_folded(*pair) for pair in pairs)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        x = self.embed(pixels).flatten(2).transpose(1, 2)[:, self.order] + self.positions
        maps: list[Tensor] = []
        for number, block in enumerate(self.blocks):
            x = _attended(block, self.qkv[number], x)
            x = x + block.mlp(block.layer_norm2(x))
            if number in self._ends:
                maps.append(self.neck[len(maps)](x))
        finest, fine, coarse, coarsest = maps
        coarse = coarse + coarsest.repeat_interleave(4, dim=1)
        return self._rolled(coarse, 2), self._rolled(finest, 0), self._rolled(fine, 1)

    def _rolled(self, tokens: Tensor, stage: int) -> Tensor:
        side = self._side >> stage
        rows = tokens[:, self.order[:: 4**stage].argsort()]
        return rows.transpose(1, 2).reshape(1, -1, side, side)


def _attended(block: Any, qkv: Any, x: Tensor) -> Tensor:
    attention, y = block.attn, block.layer_norm1(x)
    windows = y.shape[1] // block.window_size**2 if block.window_size else 1
    q, k, v = (layer(y) for layer in qkv)
    if block.query_stride:
        x, q = (t.unflatten(1, (-1, 4)).amax(2) for t in (block.proj(y), q))
    heads = attention.num_attention_heads
    shape = windows, -1, heads, block.dim_out // heads
    mixed = scaled_dot_product_attention(*(t.reshape(shape).transpose(1, 2) for t in (q, k, v)))
    return x + cast(Tensor, attention.proj(mixed.transpose(1, 2).reshape(q.shape)))


def _folded(first: Any, *more: Any) -> nn.Linear:
    """1x1 convolutions in a row, as one layer."""
    weight, bias = first.weight[:, :, 0, 0], first.bias
    for layer in more:
        matrix = layer.weight[:, :, 0, 0]
        weight, bias = matrix @ weight, matrix @ bias + layer.bias
    return _linear(weight, bias)


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = (nn.Parameter(t.clone(), False) for t in (weight, bias))
    return layer
