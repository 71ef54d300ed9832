"""The paper's sequence: instruction, query, context frames, current frame, memory, answer."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d

from orvos_core.paper.backbones.base import Backbone
from orvos_core.paper.settings import NetworkConfig

# Checkpoints were trained on this very wording. The answer echoes the instruction, so that even
# an untrained model is about to repeat the query at <TGT>, and its hidden state there holds it.
INSTRUCTION = "Segment {}."
_ECHO, _ARTICLE = " Segment", " the"
SEG, TGT = 0, 1
_HEAD_START = 30.0
_CHANGE_GAIN = 3.0


class Layout(nn.Module):
    """Lays out all that follows the query. Owns <SEG> and <TGT>, so the vocabulary stays frozen."""

    before_frame: Tensor
    after_frame: Tensor
    before_answer: Tensor

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        template = backbone.template
        for name, text in (
            ("before_frame", template.before_frame),
            ("after_frame", template.after_frame),
            ("before_answer", template.before_answer + template.space + _ECHO.lstrip()),
        ):
            tokens = backbone.tokens(text, template=True)
            self.register_buffer(name, backbone.embed(tokens), persistent=False)
        like = torch.stack([backbone.tokens(word)[0] for word in (_ECHO, _ARTICLE)])
        self.slot_words = nn.Parameter(backbone.embed(like).float())
        # The slots start ahead of every word. Otherwise the language loss is first lowered by
        # making all hidden states alike, which wipes the query out of them.
        self.slot_head = nn.Linear(backbone.width, 2)
        nn.init.zeros_(self.slot_head.weight)
        nn.init.constant_(self.slot_head.bias, _HEAD_START)

    def forward(
        self, frames: Sequence[Tensor], memory: Tensor | None, answer: Tensor
    ) -> list[Tensor]:
        pieces = []
        for frame in frames:
            pieces += [self.before_frame, frame, self.after_frame]
        if memory is not None:
            pieces.append(memory)
        pieces += [self.before_answer, self.slot_words[answer]]
        return [p.expand(len(frames[0]), -1, -1) if p.ndim == 2 else p for p in pieces]


def answer_slots(context_slots: int, device: torch.device) -> Tensor:
    """The one answer that the model ever gives."""
    return torch.tensor([SEG] * context_slots + [TGT]).to(device, non_blocking=True)


class ContextTokens(nn.Module):
    """The context frames, each pooled to at most `context_side_tokens` a side.

    A mask loss hardly teaches attention to subtract one frame from the next, so the size of that
    change is added to the tokens. Each age of frame has its own pattern for it.
    """

    def __init__(self, width: int, config: NetworkConfig) -> None:
        super().__init__()
        self._side, self.change = config.context_side_tokens, None
        if config.context_change and config.context_frames:
            self.change = nn.Linear(width, width, bias=False)
            nn.init.normal_(self.change.weight, std=_CHANGE_GAIN / width**0.5)
            self.ages = nn.Parameter(torch.randn(config.context_frames, width).sign())

    def forward(self, context: Sequence[Tensor], current: Tensor) -> list[Tensor]:
        pieces = []
        for number, (frame, following) in enumerate(pairwise([*context, current])):
            piece = self._pooled(frame)
            if self.change:
                changes = self._pooled((following - frame).abs()).movedim(2, -1)
                age = self.ages[len(context) - 1 - number]
                piece = piece + (age * self.change(changes)).movedim(-1, 2)
            pieces.append(piece)
        return pieces

    def _pooled(self, frame: Tensor) -> Tensor:
        small = adaptive_avg_pool2d(frame.flatten(0, 1), min(self._side, frame.shape[-1]))
        return small.view(*frame.shape[:3], *small.shape[2:])
