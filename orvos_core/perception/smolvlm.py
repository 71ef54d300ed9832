"""SmolVLM2's weights and its image encoder, which the verifier and the paper's network share."""

from typing import Any

from torch import Tensor, nn

from orvos_core.runtime.device import Runtime
from orvos_core.runtime.hub import load_network


class SmolVision(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.vision, self.connector = network.model.vision_model, network.model.connector

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.connector(self.vision(pixels).last_hidden_state)[0],)


def load_smolvlm(folder: str, runtime: Runtime) -> Any:
    from transformers import SmolVLMForConditionalGeneration

    network = load_network(
        SmolVLMForConditionalGeneration, folder, runtime, dtype=runtime.weights_dtype
    )
    network.lm_head.float()
    return network
