"""SmolVLM2: whether a crop fits a description, and which nouns a riddle may mean."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import AutoTokenizer, SmolVLMForConditionalGeneration

from orvos_core.geometry import Image
from orvos_core.model.cache import Outputs
from orvos_core.model.hub import load_network, pretrained
from orvos_core.model.runtime import Runtime
from orvos_core.reasoners.select.perception.views import square_pixels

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


class Judge:
    def __init__(self, name: str, runtime: Runtime) -> None:
        with pretrained(name) as folder:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            network = load_network(
                SmolVLMForConditionalGeneration, folder, runtime, dtype=runtime.dtype
            )
            self._outputs = Outputs(folder, runtime)
        self._model, self._head = network.model, network.lm_head
        self._side = network.config.vision_config.image_size
        self._runtime = runtime
        yes, no = (self._head.weight[self.tokens(word)[0]].float() for word in (" Yes", " No"))
        self._yes_minus_no = yes - no

    def look(self, crop: Image) -> Tensor:
        """The image tokens of a crop. This is the slow part, and it serves any description."""
        return self._outputs.get((crop,), lambda: [self._encode(crop)])[0]

    def evidence(self, crop: Tensor, description: str) -> float:
        """The log odds of yes."""
        before = self.tokens(_BEFORE_IMAGE, template=True)
        after = (
            self.tokens(_AFTER_IMAGE, template=True)
            + self.tokens(_QUESTION.format(description))
            + self.tokens(_AFTER_QUESTION, template=True)
        )
        (hidden,) = self._outputs.get(
            (before, crop.float().cpu().numpy(), after),
            lambda: [self._last_state(self._embed(before), crop, self._embed(after))],
        )
        return float(hidden.float() @ self._yes_minus_no)

    @torch.inference_mode()
    def guess(self, riddle: str, nouns: Sequence[str]) -> list[float]:
        """For each noun, the log chance that the answer begins so, less the likeliest word's."""
        prompt = self.tokens(_RIDDLE.format(riddle))
        (hidden,) = self._outputs.get((prompt,), lambda: [self._last_state(self._embed(prompt))])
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
    def _encode(self, crop: Image) -> Tensor:
        patches = self._model.vision_model(square_pixels(crop, self._side, self._runtime))
        return torch.as_tensor(self._model.connector(patches.last_hidden_state)[0])

    def _embed(self, tokens: list[int]) -> Tensor:
        return torch.as_tensor(self._model.get_input_embeddings().weight[tokens])

    @torch.inference_mode()
    def _last_state(self, *parts: Tensor) -> Tensor:
        output = self._model.text_model(inputs_embeds=torch.cat(parts)[None], use_cache=False)
        return torch.as_tensor(output.last_hidden_state[0, -1])
