"""Fine-tunes a pretrained encoder to tag and attach words, and packs it for `TagNetwork`."""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import BertModel

from orvos_core.query.reader.building import REFUSED_KINDS
from orvos_core.query.reader.network import REACH, Pieces, offsets, unpacked
from orvos_core.query.reader.spans import TARGET, Kind, Tag, Tagged
from orvos_core.runtime.hub import pretrained
from orvos_core.types.geometry import Floats

NO_TAG = Tag("")
_NEEDLESS = re.compile(r"\[unused|[^\W\x00-\x7f]")
"""Pieces that are spare, or that have letters which English lacks."""
_IGNORED = -100
_ARC_WIDTH = 96
_BATCH_PIECES = 640
_SORTED_TOGETHER = 4000
_RATE, _HEAD_RATE = 2e-4, 2e-3
_WARM_UP_SHARE = 0.05
_DROPOUT = 0.1


class Example(NamedTuple):
    tagged: Tagged
    ids: list[int]
    pooling: Floats


class Tagger(nn.Module):
    """`TagNetwork` computes the same from its `tensors`."""

    def __init__(self, base: str, layers: int, tags: Sequence[Tag]) -> None:
        super().__init__()
        with pretrained(base) as folder:
            every = (Path(folder) / "vocab.txt").read_text("utf-8").split("\n")[:-1]
            self.bert = BertModel.from_pretrained(
                folder,
                use_safetensors=True,
                add_pooling_layer=False,
                num_hidden_layers=layers,
                hidden_act="gelu_pytorch_tanh",
                attn_implementation="eager",  # On a CPU, a third quicker for short sentences.
                hidden_dropout_prob=0.0,
                attention_probs_dropout_prob=0.0,
            )
        kept = [number for number, piece in enumerate(every) if not _NEEDLESS.search(piece)]
        self.vocabulary = [every[number] for number in kept]
        self.pieces, self.numbers = Pieces(self.vocabulary), {tag: n for n, tag in enumerate(tags)}
        # Frozen, so that a word which no label has stays among the words that are like it.
        embeddings = self.bert.embeddings
        self._packed = _in_four_bits(embeddings.word_embeddings.weight[kept].detach().numpy())
        words = torch.from_numpy(unpacked(*self._packed))
        embeddings.word_embeddings = nn.Embedding.from_pretrained(words)
        # A tag's weights are the sum of its parts', so that "!left" learns from "left" and "!on".
        parts = sorted({part for tag in tags for part in _parts(tag)})
        self.parts = torch.tensor([[part in _parts(t) for part in parts] for t in tags]).float()
        width = self.bert.config.hidden_size
        sizes = {"tags": len(parts), "kinds": len(Kind), "begins": 2}
        sizes |= {"dependent": _ARC_WIDTH, "head": _ARC_WIDTH}
        self.heads = nn.ModuleDict({name: nn.Linear(width, size) for name, size in sizes.items()})
        self.offsets = nn.Parameter(torch.zeros(2 * REACH + 2))
        self.dropout = nn.Dropout(_DROPOUT)

    def example(self, tagged: Tagged) -> Example:
        return Example(tagged, *self.pieces.of(tagged.sentence.words))

    def forward(self, ids: Tensor, pooling: Tensor) -> list[Tensor]:
        """The logits of `Scores`, for a padded batch."""
        with torch.autocast("cpu", enabled=self.training and torch.cpu._is_avx512_bf16_supported()):
            words = self.dropout(self.bert.embeddings.word_embeddings(ids))
            x = self.bert(inputs_embeds=words, attention_mask=ids > 0).last_hidden_state
        x = self.dropout(pooling @ x.float())
        words, heads = x[:, :-1], self.heads
        arcs = heads["dependent"](words) @ heads["head"](x).transpose(1, 2)
        arcs = arcs + self.offsets[offsets(words.shape[1])]
        arcs = arcs.masked_fill(~pooling.any(-1)[:, None], -1e4)
        tags = heads["tags"](words) @ self.parts.T
        return [heads["kinds"](x[:, -1]), tags, heads["begins"](words), arcs]

    def loss(self, batch: Sequence[Example]) -> Tensor:
        """A word may attach to any word of its link."""
        ids, pooling, tags, begins, is_head = self._padded(batch)
        kinds = torch.tensor([list(Kind).index(one.tagged.kind) for one in batch])
        *choices, arcs = self.forward(ids, pooling)
        attached = arcs.log_softmax(-1).masked_fill(~is_head, -1e4).logsumexp(-1)
        total = -attached[is_head.any(-1)].sum()
        for logits, wanted in zip(choices, (kinds, tags, begins), strict=True):
            total += cross_entropy(logits.flatten(0, -2), wanted.flatten(), reduction="sum")
        return total / ids.numel()

    def _padded(self, batch: Sequence[Example]) -> list[Tensor]:
        pieces, words = max(len(one.ids) for one in batch), max(len(o.pooling) for o in batch) - 1
        ids = np.zeros((len(batch), pieces), int)
        pooling = np.zeros((len(batch), words + 1, pieces), np.float32)
        tags, begins = np.full((2, len(batch), words), _IGNORED)
        is_head = np.zeros((len(batch), words, words + 1), bool)
        for row, ((sentence, kind, spans), own_ids, own_pooling) in enumerate(batch):
            count = len(sentence.words)
            ids[row, : len(own_ids)] = own_ids
            pooling[row, [*range(count), -1], : len(own_ids)] = own_pooling
            if kind not in REFUSED_KINDS:
                tags[row, :count], begins[row, :count] = 0, 1
            places = {span.start: slice(span.start, span.stop) for span in spans}
            for start, stop, tag, head in spans:
                tags[row, start:stop], begins[row, start + 1 : stop] = self.numbers[tag], 0
                is_head[row, start:stop, -1 if head == TARGET else places[head]] = True
        return [*map(torch.from_numpy, (ids, pooling, tags, begins, is_head))]

    @torch.no_grad()
    def tensors(self) -> dict[str, Any]:
        """The encoder's matrices are in int8, with a scale for each row."""
        weights = self.bert.state_dict() | self.heads.state_dict() | {"offsets": self.offsets}
        weights |= {name: self.parts @ weights[name] for name in ("tags.weight", "tags.bias")}
        tables = ("word", "position", "token_type")
        _, positions, types = (weights.pop(f"embeddings.{t}_embeddings.weight") for t in tables)
        found = {name: one.detach().numpy().copy() for name, one in weights.items()}
        found["positions"] = (positions + types[0]).numpy()
        for name in [name for name, one in found.items() if one.ndim == 2]:
            scale = np.abs(found[name]).max(axis=1, keepdims=True) / 127
            found |= {name: (found[name] / scale).round().astype(np.int8), f"{name}.scale": scale}
        return found | dict(zip(("words", "word_scales"), self._packed, strict=True))


def train(tagger: Tagger, sentences: Iterator[Tagged], count: int) -> Iterator[tuple[int, float]]:
    """On that many sentences. After each step it gives how many it has seen, and the loss."""
    groups = [
        {"params": [one for one in tagger.bert.parameters() if one.requires_grad], "lr": _RATE},
        {"params": [*tagger.heads.parameters(), tagger.offsets], "lr": _HEAD_RATE},
    ]
    optimiser, seen = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True), 0
    tagger.train()
    for batch in _batches(map(tagger.example, sentences), count):
        seen += len(batch)
        share = min(seen / count / _WARM_UP_SHARE, (1 - seen / count) / (1 - _WARM_UP_SHARE))
        for group, rate in zip(optimiser.param_groups, (_RATE, _HEAD_RATE), strict=True):
            group["lr"] = rate * share
        loss = tagger.loss(batch)
        loss.backward()
        nn.utils.clip_grad_norm_(tagger.parameters(), 1, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        yield seen, loss.item()


def _batches(examples: Iterator[Example], count: int) -> Iterator[list[Example]]:
    """Each of sentences that are about as long, so that little is padding."""
    for done in range(0, count, _SORTED_TOGETHER):
        some = [next(examples) for _ in range(min(_SORTED_TOGETHER, count - done))]
        batches: list[list[Example]] = [[]]
        for one in sorted(some, key=lambda one: len(one.ids)):
            if len(batches[-1]) * len(one.ids) >= _BATCH_PIECES:
                batches.append([])
            batches[-1].append(one)
        yield from random.Random(done).sample(batches, len(batches))


def _parts(tag: Tag) -> set[str]:
    signs = {"!": tag.negated, "~": tag.soft, ">": tag.is_link}
    pieces = [*tag.name.split("_"), *tag.modifiers, *(sign for sign in signs if signs[sign])]
    return {f"={tag}", tag.name, *pieces}


def _in_four_bits(words: Floats) -> tuple[Any, Floats]:
    scales = words.std(axis=1, keepdims=True) / 2.9 + 1e-9  # The step of least error for a normal.
    high, low = np.hsplit((words / scales + 7.5).round().clip(0, 15).astype(np.uint8), 2)
    return high << 4 | low, scales
