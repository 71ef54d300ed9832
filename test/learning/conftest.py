import pytest
import torch

from harness.teaching import network_settings
from orvos_core.paper.network import Network
from orvos_core.paper.settings import NetworkConfig
from orvos_core.runtime.device import Runtime


@pytest.fixture(params=["smolvlm", "qwen3_vl"])
def backbone(request):
    return request.param


@pytest.fixture
def build(bases):
    """Makes a network whose LoRA has an effect, as a new one's has not."""

    def build(backbone="smolvlm", precision="float32", **changes):
        torch.manual_seed(0)
        config = NetworkConfig(**network_settings(bases, backbone, **changes))
        network = Network(config, Runtime.choose("cpu", precision))
        for name, weight in network.trained().items():
            if "lora_B" in name:
                torch.nn.init.normal_(weight, std=0.1)
        return network

    return build
