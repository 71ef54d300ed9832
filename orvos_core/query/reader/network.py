"""The reader's network in NumPy: a BERT encoder, and heads that tag and attach each word.

Importing torch alone would take longer than `orvos parse` may.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers.models import WordPiece
from tokenizers.normalizers import BertNormalizer

Floats = NDArray[np.float32]
"""As in `geometry`, which would load OpenCV."""
ATTENTION_HEADS = 12
REACH = 12
"""Words. Attachments that are longer than this share one bias."""
_MAX_PIECES = 510


class Scores(NamedTuple):
    """Log chances, for a sentence of T words."""

    kinds: Floats
    tags: Floats
    """T by the tags. The first is that of a word in no span."""
    begins: Floats
    """T by 2: that a word goes on with the span before it, and that it does not."""
    heads: Floats
    """T by T + 1: that a word tells of the object which each word introduces, or of the target."""


class Pieces:
    def __init__(self, vocabulary: Sequence[str]) -> None:
        self.ids = {piece: number for number, piece in enumerate(vocabulary)}
        self._model, self._normalizer = WordPiece(self.ids, unk_token="[UNK]"), BertNormalizer()

    def of(self, words: Sequence[str]) -> tuple[list[int], Floats]:
        """The ids, and the matrix that averages them for each word and then gives the first."""
        ids, owners, most = [self.ids["[CLS]"]], [len(words)], _MAX_PIECES // len(words)
        for number, word in enumerate(words):
            plain = "".join(self._normalizer.normalize_str(word).split())
            pieces = [one.id for one in self._model.tokenize(plain)] or [self.ids["[UNK]"]]
            ids, owners = ids + pieces[:most], owners + [number] * len(pieces[:most])
        owned = np.equal.outer(np.arange(len(words) + 1), [*owners, -1]).astype(np.float32)
        return [*ids, self.ids["[SEP]"]], owned / owned.sum(axis=1, keepdims=True)


def offsets(count: int) -> NDArray[np.int64]:
    """For each word and each head, the index of their bias. The target has the last."""
    apart = np.subtract.outer(np.arange(count), np.arange(count)).clip(-REACH, REACH) + REACH
    return np.column_stack([apart, np.full(count, 2 * REACH + 1)])


def unpacked(rows: NDArray[np.uint8], scales: Floats) -> Floats:
    """Word embeddings, which are stored in four bits."""
    return np.asarray((np.hstack([rows >> 4, rows & 15]) - np.float32(7.5)) * scales, np.float32)


class TagNetwork:
    def __init__(self, weights: Mapping[str, Any]) -> None:
        """By the names that `transformers` gives a `BertModel`'s."""
        self._weights = weights
        self._layers = sum(name.endswith("intermediate.dense.bias") for name in weights)

    def scores(self, ids: Sequence[int], pooling: Floats) -> Scores:
        weights = self._weights
        x = unpacked(weights["words"][ids], weights["word_scales"][ids])
        x = self._norm("embeddings.LayerNorm", x + weights["positions"][: len(ids)])
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            x = self._added(f"{layer}.attention.output", self._attention(layer, x), x)
            y = self._linear(f"{layer}.intermediate.dense", x)
            y *= 0.5 + 0.5 * np.tanh(0.7978846 * y * (1 + 0.044715 * y * y))
            x = self._added(f"{layer}.output", y, x)
        x = pooling @ x
        words = x[:-1]
        heads = self._linear("dependent", words) @ self._linear("head", x).T
        return Scores(
            _log_softmax(self._linear("kinds", x[-1:]))[0],
            _log_softmax(self._linear("tags", words)),
            _log_softmax(self._linear("begins", words)),
            _log_softmax(heads + weights["offsets"][offsets(len(words))]),
        )

    def _linear(self, name: str, x: Floats) -> Floats:
        return np.asarray((self._weights[f"{name}.weight"] @ x.T).T + self._weights[f"{name}.bias"])

    def _norm(self, name: str, x: Floats) -> Floats:
        x = x - x.mean(axis=1, keepdims=True)
        x /= np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-12)
        return np.asarray(x * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"])

    def _added(self, name: str, y: Floats, x: Floats) -> Floats:
        return self._norm(f"{name}.LayerNorm", self._linear(f"{name}.dense", y) + x)

    def _attention(self, layer: str, x: Floats) -> Floats:
        query, key, value = (
            self._linear(f"{layer}.attention.self.{name}", x)
            .reshape(len(x), ATTENTION_HEADS, -1)
            .swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        shares = np.exp(_log_softmax(query @ key.swapaxes(1, 2) / key.shape[-1] ** 0.5))
        return np.asarray((shares @ value).swapaxes(0, 1).reshape(x.shape))


def _log_softmax(x: Floats) -> Floats:
    x = x - x.max(axis=-1, keepdims=True)
    return np.asarray(x - np.log(np.exp(x).sum(axis=-1, keepdims=True)))
