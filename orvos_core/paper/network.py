"""The paper's network. `Network.step` is its one step, for training and for streams alike."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torch.utils.checkpoint import checkpoint

from orvos_core.paper.backbones import load_backbone
from orvos_core.paper.backbones.base import Prefix
from orvos_core.paper.decoder import Decoder
from orvos_core.paper.fusion import fuse
from orvos_core.paper.memory import MemoryEncoder
from orvos_core.paper.sequence import INSTRUCTION, ContextTokens, Layout, answer_slots
from orvos_core.paper.settings import NetworkConfig
from orvos_core.runtime.device import Runtime
from orvos_core.tracking.sam2.encoder import Features, Sam2Base
from orvos_core.types.errors import OrvosError, first_line
from orvos_core.types.geometry import Image, Mask
from orvos_core.types.reservoir import Reservoir, dense_to_sparse, uniform


class Encoded(NamedTuple):
    """What the frozen encoders make of a batch of frames."""

    tokens: Tensor
    coarse: Tensor
    finest: Tensor
    fine: Tensor

    @classmethod
    def batch(cls, frames: Sequence["Encoded"]) -> "Encoded":
        return cls(*(torch.cat(parts) for parts in zip(*frames, strict=True)))


@dataclass
class NetworkState:
    """All that the network remembers of a batch of streams."""

    prefix: Prefix
    context: deque[Tensor]
    reservoir: Reservoir[Tensor]


class Prediction(NamedTuple):
    mask_logits: Tensor
    presence_logits: Tensor
    answer: Tensor
    """The slots of the answer."""
    before_answer: Tensor
    """The hidden state from which the model would write each of them."""
    context: Tensor
    """The features at <SEG>, oldest first: B x K x D."""

    def mask(self, row: int, shape: tuple[int, int]) -> Mask:
        """One stream's mask, empty unless its target is present."""
        logits = interpolate(self.mask_logits[row, None, None], shape, mode="bilinear")[0, 0]
        return ((logits > 0) & (self.presence_logits[row] > 0)).cpu().numpy()


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, runtime: Runtime) -> None:
        """The base models with untrained additions."""
        super().__init__()
        self.config = config
        self.runtime = runtime
        self.recompute = False
        """Gradient checkpointing: keep no activations of the big parts from step to step."""
        self.sam = Sam2Base(config.sam, config.sam_side_px, runtime)
        self.backbone = load_backbone(config.backbone, config.frame_side_px, runtime)
        _add_lora(self.backbone.language, config)
        width = self.backbone.width
        self.layout = Layout(self.backbone)
        self.decoder = Decoder(self.sam)
        self.projection = _projection(width, self.decoder.width)
        self.memory = (
            None
            if config.reservoir == "none"
            else MemoryEncoder(width, config.memory_width, config.memory_tokens, config.read_size)
        )
        self.context = ContextTokens(width, config)
        self.to(runtime.device).eval()

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def merge_lora(self) -> None:
        """For streams: each adapter becomes part of its layer, and cannot be trained further."""
        language = self.backbone.language
        for name, layer in list(language.named_modules()):
            if isinstance(layer, LoraLayer):
                layer.merge()
                language.set_submodule(name, layer.get_base_layer())

    @torch.no_grad()
    def encode(self, rgb: Image, features: Features | None = None) -> Encoded:
        """`features` are SAM 2's of this image, if the caller has them."""
        features = features or self.sam.encode(rgb)
        parts = self.backbone.see(rgb), *features
        return Encoded(*(part.to(self.runtime.dtype).contiguous() for part in parts))

    def begin(self, queries: Sequence[str]) -> NetworkState:
        config = self.config
        with self.runtime.autocast():
            prefix = self.backbone.prefix([INSTRUCTION.format(query) for query in queries])
        spacing = uniform if config.reservoir == "uniform" else dense_to_sparse
        reservoir: Reservoir[Tensor] = Reservoir(config.read_size, spacing=spacing)
        return NetworkState(prefix, deque(maxlen=config.context_frames), reservoir)

    def step(self, frame: Encoded, history: NetworkState, remember: bool = True) -> Prediction:
        """Segment the current frame. Unless `remember` is false, it then joins the history."""
        k = len(history.context) if self.config.fusion else 0
        answer = answer_slots(k, self.runtime.device)
        with self.runtime.autocast():
            context = self.context(history.context, frame.tokens)
            sequence = self.layout([*context, frame.tokens], self._read(history), answer)
            hidden = self._run(self.backbone, history.prefix, *sequence)[:, -k - 2 :].float()
            s, g = hidden[:, 1:-1], hidden[:, -1]
            fused = fuse(g, s)
        masks, presence = self.decode(fused, frame)
        if remember:
            history.reservoir.append(self._gated(fused, presence, history.reservoir))
            history.context.append(frame.tokens)
        return Prediction(masks, presence, answer, hidden[:, :-1], s)

    def decode(self, feature: Tensor, frame: Encoded) -> tuple[Tensor, Tensor]:
        """The mask and presence logits of what a slot's feature names in a frame."""
        with self.runtime.autocast():
            prompt = self.projection(feature)
            masks, presence = self._run(
                self.decoder, prompt, frame.coarse, frame.finest, frame.fine
            )
        return masks, presence

    def answer_logits(self, prediction: Prediction) -> Tensor:
        """The language model's logits for each slot: <SEG>, <TGT>, then its own vocabulary."""
        hidden = prediction.before_answer
        with self.runtime.autocast():
            words = self.backbone.head(hidden)
        return torch.cat([self.layout.slot_head(hidden), words.float()], dim=-1)

    def _read(self, history: NetworkState) -> Tensor | None:
        if self.memory is None:
            return None
        entries = [entry[:, None] for entry in history.reservoir.read()]
        nothing = self.memory.queries.new_zeros(len(history.prefix.mask), 0, self.backbone.width)
        tokens: Tensor = self.memory(torch.cat([nothing, *entries], dim=1))
        return tokens

    def _gated(self, entry: Tensor, presence: Tensor, reservoir: Reservoir[Tensor]) -> Tensor:
        """A step that is unsure of its target writes the last entry again."""
        if not (self.config.write_confidence and reservoir.written):
            return entry
        is_sure = presence.abs().sigmoid() >= self.config.write_confidence
        return entry.where(is_sure[:, None], reservoir.read()[-1])

    def _run(self, part: nn.Module, *inputs: Any) -> Any:
        if self.recompute and torch.is_grad_enabled():
            return checkpoint(part, *inputs, use_reentrant=False)
        return part(*inputs)


def _projection(width: int, prompt_width: int) -> nn.Module:
    first, second = nn.Linear(width, width), nn.Linear(width, prompt_width)
    # Prompts start as large as SAM 2's own. At torch's usual scale, one update of the optimiser
    # moves them further than a change of query does.
    for layer in (first, second):
        nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(nn.LayerNorm(width), first, nn.GELU(), second)


def _add_lora(language: nn.Module, config: NetworkConfig) -> None:
    layers = {name.rpartition(".")[2] for name, _ in language.named_modules()}
    if unknown := [target for target in config.lora_targets if target not in layers]:
        raise OrvosError(f"lora_targets: {config.backbone} has no layer named {unknown[0]}")
    rank = config.lora_rank
    lora = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=list(config.lora_targets))
    try:
        inject_adapter_in_model(lora, language)
    except ValueError as error:
        raise OrvosError(f"lora_targets: {first_line(error)}") from error
    for weight in language.parameters():
        if weight.requires_grad:
            weight.data = weight.data.float()
