"""A tiny Qwen3-VL, driven by transformers' own processor, and taught to find a red square."""

import numpy as np
import torch
import transformers as hf
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import Qwen2VLImageProcessorPil

from harness import tiny
from orvos_core.reasoners.ground import numbering, prompts
from orvos_core.reasoners.ground.history import Still
from orvos_core.reasoners.ground.pictures import Grid, close_up, fit
from orvos_core.types.geometry import Box, bounds

# What Qwen3-VL-Instruct's chat template gives for one user message.
CHAT = (
    "{{ '<|im_start|>user\\n' }}{% for part in messages[0].content %}"
    "{{ part.text if 'text' in part else '<|vision_start|><|image_pad|><|vision_end|>' }}"
    "{% endfor %}{{ '<|im_end|>\\n<|im_start|>assistant\\n' }}"
)
SIZES = {"frame_tokens": 6, "small_tokens": 4}
SHAPE = (150, 100)
BOX = Box(20, 60, 80, 120)
WRITTEN = [200, 400, 800, 800]
FOUND, NONE = (f"```json\n{boxes}\n```" for boxes in (f'[{{"bbox_2d": {WRITTEN}}}]', "[]"))


def portrait(colour=None):
    rgb = np.full((*SHAPE, 3), 120, np.uint8)
    if colour:
        rgb[BOX.slices] = colour
    return rgb


RED, GREEN, EMPTY = portrait((255, 0, 0)), portrait((0, 255, 0)), portrait()


def untaught(folder):
    words = [prompts.locate("red", 8).parts[0], *prompts.verify("red", WRITTEN, None).parts[::2]]
    words.append(prompts.objects([]))
    tiny.qwen3_vl(folder, " ".join([*words, FOUND, NONE, "\nYes\nNo"]), patch_px=16)
    tokenizer = hf.AutoTokenizer.from_pretrained(
        folder, eos_token="<|im_end|>", extra_special_tokens={"image_token": "<|image_pad|>"}
    )
    images = Qwen2VLImageProcessorPil(
        patch_size=16, do_resize=False, image_mean=[0.5] * 3, image_std=[0.5] * 3
    )
    # Qwen3-VL's own processor needs torchvision, for video. This one treats images alike.
    processor = hf.PaddleOCRVLProcessor(images, tokenizer, CHAT)
    processor.save_pretrained(folder)
    model = hf.Qwen3VLForConditionalGeneration.from_pretrained(folder)
    model.generation_config.eos_token_id = tokenizer.eos_token_id
    return model, processor


def inputs(processor, parts, reply=""):
    content = [{"text": part} if isinstance(part, str) else {"type": "image"} for part in parts]
    text = processor.apply_chat_template([{"role": "user", "content": content}]) + reply
    images = [part for part in parts if not isinstance(part, str)]
    return processor(text=text, images=images, return_tensors="pt")


def teach(folder):
    """It boxes a green square too, and then owns up that it is not red."""
    model, processor = untaught(folder)
    lessons = []
    for rgb, objects, boxes, verdict in (
        (RED, [], FOUND, "Yes"),
        (RED, [numbering.Numbered(1, BOX, "cup")], FOUND, "Yes"),
        (GREEN, [], FOUND, "No"),
        (EMPTY, [], NONE, "No"),
    ):
        shown = numbering.drawn(fit(rgb, SIZES["frame_tokens"], 32), objects, bounds(rgb))
        scene = prompts.scene([], Still(0, shown))
        if objects:
            scene.append(prompts.objects(numbering.lines(objects, Grid.of(rgb, shown, None))))
        verify = prompts.verify("red", WRITTEN, fit(close_up(rgb, BOX), SIZES["small_tokens"], 32))
        for question, reply in ((prompts.locate("red", 8), boxes), (verify, verdict)):
            parts = [*scene, *question.parts]
            lesson = inputs(processor, parts, reply + "<|im_end|>")
            lesson["labels"] = lesson.input_ids.clone()
            lesson["labels"][:, : inputs(processor, parts).input_ids.shape[1]] = -100
            lessons.append(lesson)
    adam = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(300):
        losses = torch.stack([model(**lesson).loss for lesson in lessons])
        if losses.max() < 0.02:
            break
        adam.zero_grad()
        losses.sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        adam.step()
    model.save_pretrained(folder)
    return str(folder)
