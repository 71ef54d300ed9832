"""SmolVLM2: whether a crop fits a description, and which nouns a riddle may mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoTokenizer, DynamicCache, SmolVLMForConditionalGeneration

from orvos_core.geometry import Image
from orvos_core.perception.crops import square_pixels
from orvos_core.runtime.cache import Outputs
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import compile_graph
from orvos_core.runtime.hub import load_network, pretrained
from orvos_core.runtime.kv_cache import cache_of

# SmolVLM2's chat template around one image that is not split into tiles.
_BEFORE_IMAGE = "<|im_start|>User:<fake_token_around_image><global-img>"
_AFTER_IMAGE = "<fake_token_around_image>"
_QUESTION = "Is this a photo of {}? Answer yes or no."
_AFTER_QUESTION = "<end_of_utterance>\nAssistant:"
_RIDDLE = """Riddles and their answers.
What is something to unlock a door with? The key.
What is an insect that makes honey? The bee.
What is something that shines at night? The lamp.
What is {}? The"""


@dataclass
class EncodedCrop:
    """A crop, and once it has been asked about, the keys and values of all before the question."""

    crop: Image
    prefix: list[tuple[Tensor, Tensor]] | None = None


class SmolVision(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.vision, self.connector = model.vision_model, model.connector

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.connector(self.vision(pixels).last_hidden_state)[0],)


class VlmVerifier:
    def __init__(self, name: str, runtime: Runtime) -> None:
        with pretrained(name) as folder:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            network = load_network(
                SmolVLMForConditionalGeneration, folder, runtime, dtype=runtime.dtype
            )
            self._outputs = Outputs(folder, runtime)
        self._language, self._head = network.model.text_model, network.lm_head
        self._vision = compile_graph(SmolVision(network.model), folder, runtime)
        self._side = network.config.vision_config.image_size
        self._runtime = runtime
        yes, no = (self._head.weight[self.tokens(word)[0]].float() for word in (" Yes", " No"))
        self._yes_minus_no = yes - no

    def look(self, crop: Image) -> EncodedCrop:
        return EncodedCrop(crop)

    def encode(self, crop: Image) -> Tensor:
        """The image tokens of a crop. This is the slow part."""
        (tokens,) = self._outputs.get(
            (crop,), lambda: self._vision(square_pixels(crop, self._side, self._runtime))
        )
        return tokens.to(self._runtime.dtype)

    def evidence(self, seen: EncodedCrop, description: str) -> float:
        """The log odds of yes. A second description costs only its own few tokens."""
        question = self.tokens(_QUESTION.format(description))
        question += self.tokens(_AFTER_QUESTION, template=True)
        (hidden,) = self._outputs.get(
            (seen.crop, question),
            lambda: [self._read(self._embed(question), self._after_image(seen))],
        )
        return float(hidden.float() @ self._yes_minus_no)

    @torch.inference_mode()
    def guess(self, riddle: str, nouns: Sequence[str]) -> list[float]:
        """For each noun, the log chance that the answer begins so, less the likeliest word's."""
        prompt = self.tokens(_RIDDLE.format(riddle))
        (hidden,) = self._outputs.get(
            (prompt,), lambda: [self._read(self._embed(prompt), DynamicCache())]
        )
        logits = self._head(hidden).float()
        return list((logits[[self.tokens(f" {n}")[0] for n in nouns]] - logits.max()).tolist())

    def tokens(self, text: str, template: bool = False) -> list[int]:
        """Only the template may hold control tokens: "<image>" in a query stays text."""
        return list(
            self._tokenizer.encode(
                text, add_special_tokens=False, split_special_tokens=not template
            )
        )

    @torch.inference_mode()
    def _after_image(self, seen: EncodedCrop) -> DynamicCache:
        if seen.prefix is None:
            cache = DynamicCache()
            before, after = (
                self._embed(self.tokens(text, template=True))
                for text in (_BEFORE_IMAGE, _AFTER_IMAGE)
            )
            self._read(torch.cat([before, self.encode(seen.crop), after]), cache)
            seen.prefix = [(layer.keys, layer.values) for layer in cache.layers]
        return cache_of(seen.prefix)

    def _embed(self, tokens: list[int]) -> Tensor:
        return torch.as_tensor(self._language.get_input_embeddings().weight[tokens])

    @torch.inference_mode()
    def _read(self, words: Tensor, cache: DynamicCache) -> Tensor:
        """The last hidden state. By position: the cache's keyword differs between versions."""
        output = self._language(None, None, None, cache, words[None], use_cache=True)
        return torch.as_tensor(output.last_hidden_state[0, -1])
