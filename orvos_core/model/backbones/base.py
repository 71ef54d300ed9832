"""What the network needs of a multimodal language model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

from orvos_core.geometry import Image
from orvos_core.model.runtime import Runtime


@dataclass(frozen=True)
class Template:
    """A backbone's chat template, cut where our parts go."""

    before_instruction: str
    before_frame: str
    after_frame: str
    before_answer: str
    space: str = ""
    """Goes before the instruction and the answer, as part of their first tokens."""


@dataclass(frozen=True)
class Prefix:
    """The keys and values of the instruction and a batch of queries. Steps never change them."""

    layers: list[tuple[Tensor, Tensor]]
    mask: Tensor
    """B x n, false on the padding that follows a short query."""


class Backbone(nn.Module, ABC):
    """A sequence is a list of pieces: words (B x n x D) and frames (B x levels x D x h x w)."""

    architecture: ClassVar[Any]
    template: ClassVar[Template]

    def __init__(
        self, model: Any, language: Any, tokenizer: Any, side_px: int, runtime: Runtime
    ) -> None:
        super().__init__()
        self.kind: str = model.config.model_type
        self.width: int = language.config.hidden_size
        self.language = language
        self.head = model.lm_head
        self._tokenizer = tokenizer
        self._side_px = side_px
        self._runtime = runtime

    @abstractmethod
    def see(self, rgb: Image) -> Tensor:
        """One frame as a piece. Level 0 holds its tokens; others are added inside the model."""

    @abstractmethod
    def _placement(self, pieces: Sequence[Tensor], start: Tensor) -> tuple[Tensor, dict[str, Any]]:
        """Position ids that begin at `start` (B x 1), and any other arguments of the model."""

    def tokens(self, text: str, template: bool = False) -> Tensor:
        """Only the template may hold control tokens: "<image>" in a query stays text."""
        ids = self._tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=not template
        )
        return torch.tensor(ids, dtype=torch.long, device=self._runtime.device)

    def embed(self, tokens: Tensor) -> Tensor:
        words: Tensor = self.language.get_input_embeddings()(tokens)
        return words

    def prefix(self, texts: Sequence[str]) -> Prefix:
        opening = self.tokens(self.template.before_instruction, template=True)
        rows = [torch.cat([opening, self.tokens(self.template.space + text)]) for text in texts]
        mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True).bool()
        cache = DynamicCache()
        self._run([self.embed(pad_sequence(rows, batch_first=True))], mask[:, :0], cache)
        return Prefix([(layer.keys, layer.values) for layer in cache.layers], mask)

    def forward(self, prefix: Prefix, *pieces: Tensor) -> Tensor:
        """The last hidden states of the pieces that follow `prefix`."""
        cache = DynamicCache()
        for number, (keys, values) in enumerate(prefix.layers):
            cache.update(keys, values, number)
        return self._run(pieces, prefix.mask, cache)

    def _run(self, pieces: Sequence[Tensor], before: Tensor, cache: DynamicCache) -> Tensor:
        sequence = torch.cat([flat(piece).to(self._runtime.dtype) for piece in pieces], dim=1)
        mask = torch.cat([before, before.new_ones(sequence.shape[:2])], dim=1)
        positions, extras = self._placement(pieces, before.sum(dim=1, keepdim=True))
        # By position, because the cache's keyword differs between versions of transformers.
        output = self.language(None, mask, positions, cache, sequence, use_cache=True, **extras)
        hidden: Tensor = output.last_hidden_state
        return hidden


def is_frame(piece: Tensor) -> bool:
    return piece.ndim == 5


def flat(piece: Tensor, level: int = 0) -> Tensor:
    """B x n x D, a frame row by row."""
    return piece[:, level].flatten(2).transpose(1, 2) if is_frame(piece) else piece


def length(piece: Tensor) -> int:
    return piece.shape[-2] * piece.shape[-1] if is_frame(piece) else piece.shape[1]


def as_frame(levels: Sequence[Tensor], rows: int = 0) -> Tensor:
    """The piece for one frame, from each level's n x D tokens. Without `rows` it is square."""
    rows = rows or round(len(levels[0]) ** 0.5)
    stacked = torch.stack(list(levels)).transpose(1, 2)
    return stacked.reshape(1, *stacked.shape[:2], rows, -1)
