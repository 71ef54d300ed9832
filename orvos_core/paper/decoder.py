"""The network's own copy of SAM 2's mask decoder, prompted by one learned token."""

import copy

from torch import Tensor, nn

from orvos_core.tracking.sam2.encoder import Sam2Base


class Decoder(nn.Module):
    unprompted: Tensor
    grid_positions: Tensor

    def __init__(self, sam: Sam2Base) -> None:
        super().__init__()
        net = sam.model.network
        self.width: int = net.hidden_dim
        self.sam = copy.deepcopy(net.mask_decoder).requires_grad_(True)
        # The stock decoder swaps an unsteady mask for another head's, which is never trained here.
        self.sam.dynamic_multimask_via_stability = False
        self.sam.iou_prediction_head.requires_grad_(False)
        self.sam.output_hypernetworks_mlps[1:].requires_grad_(False)
        del self.sam.conv_s0, self.sam.conv_s1  # The frozen image encoder applies these.
        unprompted = net.no_memory_embedding + net.prompt_encoder.no_mask_embed.weight
        self.register_buffer("unprompted", unprompted.view(1, -1, 1, 1), persistent=False)
        positions = net.get_image_wide_positional_embeddings()
        self.register_buffer("grid_positions", positions, persistent=False)

    def forward(self, prompt: Tensor, coarse: Tensor, *fine: Tensor) -> tuple[Tensor, Tensor]:
        """Mask logits (B x h x w) and presence logits (B)."""
        masks, _, _, presence = self.sam(
            image_embeddings=coarse,
            image_positional_embeddings=self.grid_positions.expand(len(coarse), -1, -1, -1),
            sparse_prompt_embeddings=prompt[:, None, None],
            dense_prompt_embeddings=self.unprompted,
            multimask_output=False,
            high_resolution_features=fine,
        )
        return masks[:, 0, 0].float(), presence.flatten().float()
