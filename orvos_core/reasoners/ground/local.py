"""Qwen3-VL in this process."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig, AutoTokenizer, DynamicCache

from orvos_core.paper.backbones.qwen3_vl import Qwen3Vl
from orvos_core.reasoners.ground.vlm import Ask, Part, Reply, VlmQuestion
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.hub import load_network, pretrained

_FENCE = "```"
_BEFORE_BOXES = f"{_FENCE}json\n"
_OPENINGS = 20
_REMEMBERED_PICTURES = 24


class LocalVlm:
    """Reads a scene once for all its questions, and always writes the likeliest token."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        with pretrained(name) as folder:
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            if config.model_type != "qwen3_vl":
                raise ValueError(f"it is a {config.model_type} model, and ground runs qwen3_vl")
            model = load_network(Qwen3Vl.architecture, folder, runtime, dtype=runtime.dtype)
            self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        vision = config.vision_config
        self.token_px: int = vision.patch_size * vision.spatial_merge_size
        self._model = Qwen3Vl(model, self._tokenizer, self.token_px, runtime)
        self._ends = set(self._tokenizer.convert_tokens_to_ids(["<|im_end|>", "<|endoftext|>"]))
        # Context frames and keyframes are shown again and again, and streams share a frame.
        self._see = lru_cache(_REMEMBERED_PICTURES)(
            lambda data, shape: self._model.see_unscaled(np.ndarray(shape, np.uint8, data).copy())
        )

    @torch.inference_mode()
    def show(self, scene: Sequence[Part], interrupt: Callable[[], object]) -> Ask:
        model, cache = self._model, DynamicCache()
        opening = self._control(model.template.before_instruction)
        _, start = model.read([opening, *self._pieces(scene)], cache, 0)
        length = cache.get_seq_length()

        @torch.inference_mode()
        def ask(question: VlmQuestion) -> Reply:
            interrupt()
            reply = self._write(question, cache, start, interrupt)
            cache.crop(length - cache.get_seq_length())
            return reply

        return ask

    def _write(
        self,
        question: VlmQuestion,
        cache: DynamicCache,
        start: int,
        interrupt: Callable[[], object],
    ) -> Reply:
        model, decode = self._model, self._tokenizer.decode
        # Begun for it, the reply cannot be prose.
        begun = _BEFORE_BOXES if question.max_boxes else ""
        closing = self._control(model.template.before_answer + begun)
        logits, start = model.read([*self._pieces(question.parts), closing], cache, start)
        logprobs, likeliest = (part.tolist() for part in logits.log_softmax(0).topk(_OPENINGS))
        openings = [(decode([t]), p) for t, p in zip(likeliest, logprobs, strict=True)]
        written, text = [], ""
        for _ in range(question.max_tokens):
            token = logits.argmax()
            if int(token) in self._ends:
                break
            written.append(int(token))
            text = decode(written)
            if 0 < question.max_boxes <= text.count("}") and text.startswith("["):
                text = f"{text[: text.rindex('}') + 1]}]{_FENCE}"
            if _FENCE in text:
                break
            interrupt()
            logits, start = model.read([model.embed(token.view(1, 1))], cache, start)
        return Reply(begun + text if _FENCE in text else text, openings)

    def _pieces(self, parts: Sequence[Part]) -> list[Tensor]:
        model, template = self._model, self._model.template
        pieces = []
        for part in parts:
            if isinstance(part, str):
                pieces.append(model.embed(model.tokens(part))[None])
            else:
                before, after = map(self._control, (template.before_frame, template.after_frame))
                pieces += [before, self._see(part.tobytes(), part.shape), after]
        return pieces

    def _control(self, text: str) -> Tensor:
        return self._model.embed(self._model.tokens(text, template=True))[None]
