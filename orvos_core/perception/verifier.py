"""SmolVLM2: whether a crop fits a description, and which nouns a riddle may mean."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from orvos_core.perception.crops import square_pixels
from orvos_core.perception.smolvlm import SmolVision, load_smolvlm
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.graphs import Compiling, Int8
from orvos_core.runtime.pretrained import Pretrained
from orvos_core.types.geometry import Image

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


class VlmVerifier:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self.model = model = Pretrained(name, runtime, load_smolvlm)
        self._settings = model.settings(_settings)
        self._tokenizer = model.tokenizer()
        self._tokenizer.encode_special_tokens = False
        self.template = [self.tokens(t) for t in (_BEFORE_IMAGE, _AFTER_IMAGE, _AFTER_QUESTION)]
        self._tokenizer.encode_special_tokens = True
        self._vision = model.graph(SmolVision, Compiling(Int8()))
        how = Compiling(Int8(), free_axes=((0,), (0,), (0,)), only_as_int8=True)
        self._language = model.graph(SmolLanguage, how)
        self._yes, self._no = (self.tokens(word)[0] for word in (" Yes", " No"))

    def warm_up(self, rgb: Image) -> None:
        self._language(*self._question(self._vision(self._pixels(rgb))[0], "a cup"))

    def look(self, crop: Image) -> Tensor:
        """The image tokens of a crop. This is the slow part."""
        return self.model.outputs.get((crop,), lambda: self._vision(self._pixels(crop)))[0]

    def evidence(self, image: Tensor, description: str) -> float:
        """The log odds of yes."""

        def odds() -> list[Tensor]:
            (logits,) = self._language(*self._question(image, description))
            return [logits[self._yes] - logits[self._no]]

        return float(self.model.outputs.get((image, description), odds)[0])

    def guess(self, riddle: str, nouns: Sequence[str]) -> list[float]:
        """For each noun, the log chance that the answer begins so, less the likeliest word's."""
        prompt = self.model.runtime.tensor(self.tokens(_RIDDLE.format(riddle)))
        no_image = prompt.new_zeros(0, self._settings["width"], dtype=torch.float32)
        (logits,) = self.model.outputs.get(
            (prompt,), lambda: self._language(prompt[:1], no_image, prompt[1:])
        )
        return list((logits[[self.tokens(f" {n}")[0] for n in nouns]] - logits.max()).tolist())

    def tokens(self, text: str) -> list[int]:
        """Only the template holds control tokens: "<image>" in a query stays text."""
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _pixels(self, crop: Image) -> Tensor:
        return square_pixels(crop, self._settings["side"], self.model.runtime)

    def _question(self, image: Tensor, description: str) -> tuple[Tensor, Tensor, Tensor]:
        before, after, end = self.template
        question = [*after, *self.tokens(_QUESTION.format(description)), *end]
        return self.model.runtime.tensor(before), image, self.model.runtime.tensor(question)


class SmolLanguage(nn.Module):
    """The logits of the token that follows some text, an image's tokens, and more text."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.text, self.head = network.model.text_model, network.lm_head

    def forward(self, before: Tensor, image: Tensor, after: Tensor) -> tuple[Tensor]:
        text = self.text
        first, last = text.embed_tokens(before), text.embed_tokens(after)
        hidden = torch.cat([first, image.to(first), last])[None]
        positions = text.rotary_emb(hidden, torch.ones_like(hidden[..., 0]).long().cumsum(1) - 1)
        for layer in text.layers:  # With no mask, attention is causal.
            hidden = layer(hidden, position_embeddings=positions)
        # A half-precision logit is too coarse for the difference between two.
        with torch.autocast(hidden.device.type, enabled=False):
            return (self.head(text.norm(hidden[0, -1:]).float())[0],)


def _settings(network: Any) -> dict[str, Any]:
    config = network.config
    return {"side": config.vision_config.image_size, "width": config.text_config.hidden_size}
