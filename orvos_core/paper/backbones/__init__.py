"""The multimodal language models that the network can be built on."""

from transformers import AutoConfig, AutoTokenizer

from orvos_core.paper.backbones.base import Backbone
from orvos_core.paper.backbones.qwen3_vl import Qwen3Vl
from orvos_core.paper.backbones.smolvlm import SmolVlm
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.hub import load_network, pretrained

BACKBONES: dict[str, type[SmolVlm | Qwen3Vl]] = {"smolvlm": SmolVlm, "qwen3_vl": Qwen3Vl}


def load_backbone(name: str, side_px: int, runtime: Runtime) -> Backbone:
    with pretrained(name) as folder:
        kind = AutoConfig.from_pretrained(folder, trust_remote_code=False).model_type
        if kind not in BACKBONES:
            raise ValueError(f"it is a {kind} model; a backbone is {' or '.join(BACKBONES)}")
        adapter = BACKBONES[kind]
        model = load_network(adapter.architecture, folder, runtime, dtype=runtime.dtype)
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        return adapter(model, tokenizer, side_px, runtime)
