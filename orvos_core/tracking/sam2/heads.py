"""SAM 2's networks after the encoder, as graphs with fixed shapes."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention


class Sam2Decoder(nn.Module):
    """One or `several` masks' logits, object pointers and qualities, and an in-view logit.

    It is given a frame's own features or, if `remembering`, what memory attention made of them.
    """

    grid_positions: Tensor
    unprompted: Tensor

    def __init__(self, net: Any, several: bool, remembering: bool) -> None:
        super().__init__()
        self.decoder, self.pointer = net.mask_decoder, net.object_pointer_proj
        self._several = several
        unprompted = net.prompt_encoder.no_mask_embed.weight
        if not remembering:
            unprompted = unprompted + net.no_memory_embedding
        self.register_buffer("unprompted", unprompted.view(1, -1, 1, 1))
        self.register_buffer("grid_positions", net.get_image_wide_positional_embeddings())

    def forward(
        self, coarse: Tensor, finest: Tensor, fine: Tensor, prompt: Tensor
    ) -> tuple[Tensor, ...]:
        masks, quality, tokens, in_view = self.decoder(
            image_embeddings=coarse,
            image_positional_embeddings=self.grid_positions,
            sparse_prompt_embeddings=prompt,
            dense_prompt_embeddings=self.unprompted,
            multimask_output=self._several,
            high_resolution_features=[finest, fine],
        )
        return masks[0], self.pointer(tokens[0]), quality[0], in_view.flatten()


class Sam2Prompter(nn.Module):
    """The embeddings of a box's corners, and of its centre as a point."""

    def __init__(self, net: Any) -> None:
        super().__init__()
        self.encoder = net.prompt_encoder

    def forward(self, corners: Tensor) -> tuple[Tensor, Tensor]:
        box = torch.cat([corners.view(2, 2), corners.new_zeros(1, 2)])
        point = torch.cat([box[:2].mean(0, keepdim=True), box[2:]])
        return self._embedded(box, [2, 3, -1]), self._embedded(point, [1, -1])

    def _embedded(self, points: Tensor, labels: list[int]) -> Tensor:
        kinds = torch.tensor(labels).to(points.device, non_blocking=True)
        embedded: Tensor = self.encoder._embed_points(points[None, None], kinds[None, None], False)
        return embedded


class _Grid(nn.Module):
    """Rotary positions of the coarse map's cells."""

    cos: Tensor
    sin: Tensor

    def __init__(self, attention: Any) -> None:
        super().__init__()
        cos, sin = attention.rotary_emb(attention.layer_norm.weight, attention.position_ids)
        self.register_buffer("cos", cos[0])
        self.register_buffer("sin", sin[0] * sin.new_tensor([-1, 1]).repeat(sin.shape[-1] // 2))

    def forward(self, tokens: Tensor, cells: Tensor | None = None) -> Tensor:
        cos, sin = (self.cos, self.sin) if cells is None else (self.cos[cells], self.sin[cells])
        swapped: Tensor = tokens.unflatten(-1, (-1, 2)).flip(-1).flatten(-2)
        return tokens * cos + swapped * sin


class Sam2Memoriser(nn.Module):
    """The keys and values of some cells of a frame, for every age that they will reach."""

    ages: Tensor
    positions: Tensor

    def __init__(self, net: Any, memory_frames: int) -> None:
        super().__init__()
        self.encoder = net.memory_encoder
        self.keys = nn.ModuleList(x.cross_attn_image.k_proj for x in net.memory_attention.layers)
        self.grid = _Grid(net.memory_attention)
        self._scale = net.config.sigmoid_scale_for_mem_enc
        self._bias = net.config.sigmoid_bias_for_mem_enc
        # SAM 2 has an encoding for each age, and its last one marks a prompted frame.
        ages = net.memory_temporal_positional_encoding[[-1, *range(memory_frames)]]
        self.register_buffer("ages", ages[:, 0])
        self.register_buffer("positions", _positions(net, self.encoder, net.mem_dim))

    def forward(self, coarse: Tensor, mask: Tensor, cells: Tensor) -> tuple[Tensor, ...]:
        """Keys are ages x layers x cells x width, the prompted frame's age first."""
        encoded, _ = self.encoder(coarse, mask * self._scale + self._bias)
        values = _tokens(encoded)[cells]
        placed = values + self.positions[cells] + self.ages
        return self.grid(torch.stack([key(placed) for key in self.keys], dim=1), cells), values


class Sam2Follower(nn.Module):
    """Attends to a memory and decodes what it remembers."""

    positions: Tensor
    no_point: Tensor

    def __init__(self, net: Any) -> None:
        super().__init__()
        self.layers, self.norm = net.memory_attention.layers, net.memory_attention.layer_norm
        self.grid = _Grid(net.memory_attention)
        self.decoder = Sam2Decoder(net, several=True, remembering=True)
        self.register_buffer("positions", _positions(net, net.vision_encoder.neck, net.hidden_dim))
        nowhere = self.positions.new_zeros(1, 1, 1, 2)
        no_label = nowhere.new_full((1, 1, 1), -1, dtype=torch.int32)
        self.register_buffer("no_point", net.prompt_encoder(nowhere, no_label, None, None)[0])

    def forward(
        self,
        coarse: Tensor,
        finest: Tensor,
        fine: Tensor,
        keys: Tensor,
        values: Tensor,
        pointers: Tensor,
        pointer_times: Tensor,
        weights: Tensor,
    ) -> tuple[Tensor, ...]:
        """`weights` holds the log of how much each key counts, and then each pointer."""
        x = (_tokens(coarse) + 0.1 * self.positions)[None, None]
        values = torch.cat([values, pointers])[None, None]
        for number, layer in enumerate(self.layers):
            own, y = layer.self_attn, layer.layer_norm1(x)
            q, k = self.grid(own.q_proj(y)), self.grid(own.k_proj(y))
            x = x + own.o_proj(scaled_dot_product_attention(q, k, own.v_proj(y)))

            cross = layer.cross_attn_image
            q = self.grid(cross.q_proj(layer.layer_norm2(x)))
            k = torch.cat([keys[number], cross.k_proj(pointers + pointer_times)])[None, None]
            # Projecting after the sum gives the same, and the values are a quarter as wide.
            recalled = scaled_dot_product_attention(q, k, values, weights[None, None, None])
            x = x + cross.o_proj(cross.v_proj(recalled))
            x = x + layer.linear2(layer.activation(layer.linear1(layer.layer_norm3(x))))
        pixels = self.norm(x)[0, 0].T.reshape(coarse.shape)
        return tuple(self.decoder(pixels, finest, fine, self.no_point))


def pointer_times(net: Any, steps: int) -> Tensor:
    """A row for each number of steps back, from one."""
    from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

    steps_back = torch.arange(1, steps + 1, device=net.device)
    phases = steps_back / (net.config.max_object_pointers_in_encoder - 1)
    times: Tensor = net.temporal_positional_encoding_projection_layer(
        get_1d_sine_pe(phases, net.hidden_dim)
    )
    return times


def _tokens(image: Tensor) -> Tensor:
    """1 x C x h x w to (h * w) x C."""
    return image[0].flatten(1).T


def _positions(net: Any, owner: Any, width: int) -> Tensor:
    shape = torch.Size([1, width, *[net.config.image_size // 16] * 2])
    return _tokens(owner.position_encoding(shape, net.device, torch.float32)).clone()
