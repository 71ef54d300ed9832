"""The text tower of a model that compares pictures with words."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from orvos_core.runtime.graphs import Compiling, Int8
from orvos_core.runtime.pretrained import Pretrained
from orvos_core.types.geometry import Floats

_REMEMBERED_TEXTS = 512


class TextEncoder:
    def __init__(
        self,
        model: Pretrained,
        tower: type[nn.Module],
        prompt: str,
        tokens: int,
        known: tuple[str, ...],
    ) -> None:
        """Each prompt is padded to `tokens`, as in training. The `known` texts are kept on disk."""
        self._model, self._prompt, self._tokenizer = model, prompt, model.tokenizer()
        self._tokenizer.enable_truncation(tokens)
        self._tokenizer.enable_padding(length=tokens)
        self._graph = model.graph(tower, Compiling(Int8(), only_as_int8=True))
        table = model.tensor(
            f"{tower.__name__}-known", (prompt, known), lambda: torch.cat([*map(self._run, known)])
        )
        self._known = dict(zip(known, table.cpu().numpy(), strict=True))
        self._vector = lru_cache(_REMEMBERED_TEXTS)(self._encode)
        self.read = lru_cache(_REMEMBERED_TEXTS)(self._read)
        """A unit vector for each text."""

    def warm_up(self) -> None:
        self._run("a cup")

    def _read(self, *texts: str) -> Floats:
        return np.stack([self._known[t] if t in self._known else self._vector(t) for t in texts])

    def _encode(self, text: str) -> Floats:
        return self._model.outputs.get((text,), lambda: [self._run(text)])[0][0].cpu().numpy()

    def _run(self, text: str) -> Tensor:
        tokens = self._tokenizer.encode(self._prompt.format(text)).ids
        return normalize(self._graph(self._model.runtime.tensor([tokens]))[0])


def tower_sizes(network: Any) -> dict[str, Any]:
    """Of the picture and of the text."""
    vision, text = network.config.vision_config, network.config.text_config
    return {"side": vision.image_size, "tokens": text.max_position_embeddings}
