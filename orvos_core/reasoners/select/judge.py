"""Asks SmolVLM2 whether a crop fits a description."""

from statistics import fmean
from typing import cast

import cv2
import torch
from torch import Tensor
from transformers import AutoTokenizer, SmolVLMForConditionalGeneration

from orvos_core.geometry import Image
from orvos_core.model.hub import load_network, pretrained
from orvos_core.model.runtime import Runtime

# SmolVLM2's chat template around one image that is not split into tiles.
_BEFORE_IMAGE = "<|im_start|>User:<fake_token_around_image><global-img>"
_AFTER_IMAGE = "<fake_token_around_image>"
# The first is strict about names and looks, the second open to what a thing is for or can do.
_QUESTIONS = ("Is this a photo of {}? Answer yes or no.", "Could this be {}? Answer yes or no.")
_AFTER_QUESTION = "<end_of_utterance>\nAssistant:"
_HALF = (0.5, 0.5, 0.5)
_GREY = (128, 128, 128)


class Judge:
    def __init__(self, name: str, runtime: Runtime) -> None:
        with pretrained(name) as folder:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            network = load_network(
                SmolVLMForConditionalGeneration, folder, runtime, dtype=runtime.dtype
            )
        self._model = network.model
        self._side = network.config.vision_config.image_size
        self._runtime = runtime
        yes, no = (network.lm_head.weight[self.tokens(word)[0]].float() for word in (" Yes", " No"))
        self._yes_minus_no = yes - no

    @torch.inference_mode()
    def look(self, crop: Image) -> Tensor:
        """The image tokens of a crop. This is the slow part, and it serves any description."""
        y, x = ((max(crop.shape[:2]) - side) // 2 for side in crop.shape[:2])
        square = cast(Image, cv2.copyMakeBorder(crop, y, y, x, x, cv2.BORDER_CONSTANT, value=_GREY))
        pixels = self._runtime.pixels(square, (self._side, self._side), _HALF, _HALF)
        patches = self._model.vision_model(pixels.to(self._runtime.dtype)).last_hidden_state
        return cast(Tensor, self._model.connector(patches)[0])

    def evidence(self, crop: Tensor, description: str) -> float:
        """The log odds of yes."""
        return fmean(self._ask(crop, question.format(description)) for question in _QUESTIONS)

    @torch.inference_mode()
    def _ask(self, crop: Tensor, question: str) -> float:
        before = self.tokens(_BEFORE_IMAGE, template=True)
        after = (
            self.tokens(_AFTER_IMAGE, template=True)
            + self.tokens(question)
            + self.tokens(_AFTER_QUESTION, template=True)
        )
        words = self._model.get_input_embeddings()(torch.tensor(before + after, device=crop.device))
        sequence = torch.cat([words[: len(before)], crop, words[len(before) :]])
        hidden = self._model.text_model(
            inputs_embeds=sequence[None], use_cache=False
        ).last_hidden_state
        return float(hidden[0, -1].float() @ self._yes_minus_no)

    def tokens(self, text: str, template: bool = False) -> list[int]:
        """Only the template may hold control tokens: "<image>" in a query stays text."""
        return list(
            self._tokenizer.encode(
                text, add_special_tokens=False, split_special_tokens=not template
            )
        )
