"""A pretrained model, which torch loads only for what is not yet in the store."""

import inspect
import json
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from orvos_core.runtime.cache import OutputCache
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import Compiling, Graph, TorchGraph
from orvos_core.runtime.heap import trim_heap
from orvos_core.runtime.hub import BUILDING, digest, locate, pretrained
from orvos_core.runtime.store import Entry


class Pretrained:
    def __init__(
        self, name: str, runtime: Runtime, load: Callable[..., Any], **options: object
    ) -> None:
        """`load(folder, runtime, **options)` gives the network, and imports what that needs."""
        self.runtime, self._name, self._load, self._options = runtime, name, load, options
        self._folder = str(locate(name))
        self.outputs = OutputCache(self._folder, runtime)
        self._network: Any = None

    @property
    def network(self) -> Any:
        with BUILDING, torch.inference_mode(False):
            if self._network is None:
                with pretrained(self._name) as folder:
                    self._network = self._load(folder, self.runtime, **self._options)
            return self._network

    def release(self) -> None:
        """Drop torch's copy of the weights, but for those of graphs that torch runs."""
        was_loaded, self._network = self._network is not None, None
        trim_heap(collect=was_loaded)

    def graph(self, part: type[nn.Module], how: Compiling, **options: object) -> Graph:
        """Of `part(network, **options)`, which gives a tuple and reads no value on the host."""
        runtime = self.runtime
        if not runtime.uses_openvino or (how.only_as_int8 and not runtime.int8):
            return TorchGraph(part(self.network, **options), runtime, how.exact)
        from orvos_core.runtime.openvino import OpenVinoGraph  # Slow to import.

        facts = self._facts(part), options
        return OpenVinoGraph(
            part.__name__, facts, lambda: part(self.network, **options), how, runtime
        )

    def tensor(self, kind: str, facts: object, compute: Callable[[], Tensor]) -> Tensor:
        """What `compute` gives, which depends on this model, `facts` and the runtime."""
        entry = Entry(kind, (self._facts(compute), facts, str(self.runtime)))
        return entry.get(compute).to(self.runtime.device, copy=True)

    def settings(self, read: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        """What `read` takes from the network, as JSON."""
        text = self._text("settings", self._facts(read), lambda: json.dumps(read(self.network)))
        return cast(dict[str, Any], json.loads(text))

    def tokenizer(self) -> Tokenizer:
        """A new one that neither pads nor truncates, and to which control tokens are text."""

        def convert() -> str:
            from transformers import AutoTokenizer

            with pretrained(self._name) as folder:
                return str(AutoTokenizer.from_pretrained(folder).backend_tokenizer.to_str())

        tokenizer = Tokenizer.from_str(self._text("tokenizer", self._facts(convert), convert))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        trim_heap()
        return tokenizer

    def _text(self, kind: str, facts: object, write: Callable[[], str]) -> str:
        def encoded() -> Tensor:
            return torch.frombuffer(bytearray(write().encode()), dtype=torch.uint8)

        return Entry(kind, facts).get(encoded).numpy().tobytes().decode()

    def _facts(self, code: Any) -> object:
        return self._origin, Path(inspect.getfile(code)).read_bytes()

    @cached_property
    def _origin(self) -> object:
        weights = digest(self._folder), inspect.getsource(self._load), self._options
        return weights, version("torch"), version("transformers")
