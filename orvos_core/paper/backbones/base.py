"""What the network needs of a multimodal language model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

from orvos_core.runtime.device import Runtime
from orvos_core.runtime.kv_cache import cache_of
from orvos_core.runtime.replay import Replay
from orvos_core.types.geometry import Image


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
        self._replay = Replay(runtime)

    @abstractmethod
    def see(self, rgb: Image) -> Tensor:
        """One frame as a piece. Level 0 holds its tokens; others are added inside the model."""

    @abstractmethod
    def _positions(self, pieces: Sequence[Tensor], start: Tensor) -> Tensor:
        """Position ids that begin at `start` (B x 1)."""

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
        words = self.embed(pad_sequence(rows, batch_first=True))
        self._read(cache, *self._inputs([words], mask[:, :0]))
        return Prefix([(layer.keys, layer.values) for layer in cache.layers], mask)

    def forward(self, prefix: Prefix, *pieces: Tensor) -> Tensor:
        """The last hidden states of the pieces that follow `prefix`."""
        past = [part for layer in prefix.layers for part in layer]
        return self._replay(self._read_after, *self._inputs(pieces, prefix.mask), *past)

    def _inputs(self, pieces: Sequence[Tensor], before: Tensor) -> tuple[Tensor, ...]:
        """Every level of the sequence, which places each token may see, and its position."""
        levels = stack_levels(pieces).to(self._runtime.dtype)
        count = levels.shape[2]
        own = before.new_ones(count, count).tril().expand(len(before), -1, -1)
        visible = torch.cat([before[:, None].expand(-1, count, -1), own], dim=2)[:, None]
        return levels, visible, self._positions(pieces, before.sum(dim=1, keepdim=True))

    def _read_after(
        self, levels: Tensor, visible: Tensor, positions: Tensor, *past: Tensor
    ) -> Tensor:
        return self._read(
            cache_of(zip(past[::2], past[1::2], strict=True)), levels, visible, positions
        )

    def _read(
        self, cache: DynamicCache, levels: Tensor, visible: Tensor | None, positions: Tensor
    ) -> Tensor:
        """Adds to `cache`."""
        # By position, because the cache's keyword differs between versions of transformers.
        output = self.language(
            None, visible, positions, cache, levels[0], use_cache=True, **self._deeper(levels[1:])
        )
        hidden: Tensor = output.last_hidden_state
        return hidden

    def _deeper(self, levels: Tensor) -> dict[str, Any]:
        """The model's arguments for the levels that it adds inside itself."""
        return {}


def is_frame(piece: Tensor) -> bool:
    return piece.ndim == 5


def stack_levels(pieces: Sequence[Tensor]) -> Tensor:
    """Levels x B x n x D, a frame row by row. Words are zero on all but the first level."""
    depth = max(piece.shape[1] if is_frame(piece) else 1 for piece in pieces)
    return torch.cat(
        [
            piece.flatten(3).permute(1, 0, 3, 2)
            if is_frame(piece)
            else pad(piece[None], (0, 0, 0, 0, 0, 0, 0, depth - 1))
            for piece in pieces
        ],
        dim=2,
    )


def length(piece: Tensor) -> int:
    return piece.shape[-2] * piece.shape[-1] if is_frame(piece) else piece.shape[1]


def as_frame(levels: Sequence[Tensor], rows: int = 0) -> Tensor:
    """The piece for one frame, from each level's n x D tokens. Without `rows` it is square."""
    rows = rows or round(len(levels[0]) ** 0.5)
    stacked = torch.stack(list(levels)).transpose(1, 2)
    return stacked.reshape(1, *stacked.shape[:2], rows, -1)
