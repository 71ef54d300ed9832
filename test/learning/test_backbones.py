"""Our pieces and cached prefix against each model's own forward pass on ids and pixels."""

import numpy as np
import pytest
import torch
import transformers as hf
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import Qwen2VLImageProcessorPil

from harness.tiny import CONTROL, SIDE, smolvlm
from orvos_core import OrvosError
from orvos_core.paper.backbones import load_backbone
from orvos_core.runtime.device import Runtime

RUNTIME = Runtime.choose("cpu", "float32")
IMAGES = np.random.default_rng(0).integers(0, 256, (2, SIDE, SIDE, 3), np.uint8)
TEXTS = ["the red one", "the one that is moving, and came first"]


def stock_smolvlm(folder, text):
    ids = hf.AutoTokenizer.from_pretrained(folder).encode(text.format("<image>" * 16))
    pixels = torch.tensor(IMAGES).permute(0, 3, 1, 2)[None] / 127.5 - 1
    model = hf.SmolVLMForConditionalGeneration.from_pretrained(folder).model
    return model(input_ids=torch.tensor([ids]), pixel_values=pixels).last_hidden_state[0]


def stock_qwen3_vl(folder, text):
    ids = hf.AutoTokenizer.from_pretrained(folder).encode(text.format("<|image_pad|>" * 16))
    ids = torch.tensor([ids])
    processor = Qwen2VLImageProcessorPil(
        patch_size=8, do_resize=False, image_mean=[0.5] * 3, image_std=[0.5] * 3
    )
    return (
        hf.Qwen3VLForConditionalGeneration.from_pretrained(folder)
        .model(
            input_ids=ids,
            mm_token_type_ids=(ids == CONTROL.index("<|image_pad|>")).int(),
            **processor(list(IMAGES), return_tensors="pt"),
        )
        .last_hidden_state[0]
    )


@torch.no_grad()
def test_a_cached_padded_prefix_gives_the_stock_hidden_states(bases, backbone, tmp_path):
    # The stock SmolVLM of transformers 5.20 needs an image's tokens to come in 16s here.
    folder = smolvlm(tmp_path, side_tokens=4) if backbone == "smolvlm" else bases[backbone]
    ours = load_backbone(folder, SIDE, RUNTIME)
    template = ours.template

    def words(text):
        return ours.embed(ours.tokens(text, template=True)).expand(2, -1, -1)

    pieces = []
    for rgb in IMAGES:
        frame = ours.see(rgb).expand(2, -1, -1, -1, -1)
        pieces += [words(template.before_frame), frame, words(template.after_frame)]
    pieces.append(words(template.before_answer))
    prefix = ours.prefix(TEXTS)
    ours(prefix, *pieces[:3])  # An earlier step leaves no trace in the prefix.
    hidden = ours(prefix, *pieces)

    stock = {"smolvlm": stock_smolvlm, "qwen3_vl": stock_qwen3_vl}[backbone]
    frames = (template.before_frame + "{0}" + template.after_frame) * 2
    for text, row in zip(TEXTS, hidden, strict=True):
        opening = template.before_instruction + template.space
        prompt = opening + text + frames + template.before_answer
        assert torch.allclose(row, stock(folder, prompt)[-len(row) :], atol=1e-4)


def test_control_tokens_in_a_query_stay_text(bases, backbone):
    ours = load_backbone(bases[backbone], SIDE, RUNTIME)
    assert ours.tokens(" ".join(CONTROL)).min() >= len(CONTROL)


def test_another_kind_of_model_or_size_is_refused_by_name(bases):
    with pytest.raises(OrvosError, match="a sam2_video model; a backbone is smolvlm or qwen3_vl"):
        load_backbone(bases["sam2"], SIDE, RUNTIME)
    with pytest.raises(OrvosError, match="frame_side_px must be a multiple of 32 up to 64"):
        load_backbone(bases["smolvlm"], 96, RUNTIME)
    with pytest.raises(OrvosError, match="multiple of 16"):
        load_backbone(bases["qwen3_vl"], 72, RUNTIME)


@torch.inference_mode()
def test_what_a_gpu_replays_reads_no_value_on_the_host(bases, backbone):
    """The meta device holds no values, so any such read raises."""
    ours = load_backbone(bases[backbone], SIDE, Runtime(torch.device("meta"), torch.float32))
    words = ours.embed(ours.tokens("red"))[None]
    # SmolVLM2's vision tower is not replayed.
    frame = words.new_zeros(1, 1, 32, 2, 2) if backbone == "smolvlm" else ours.see(IMAGES[0])
    hidden = ours(ours.prefix(TEXTS[:1]), words, frame)
    assert hidden.shape[1] == words.shape[1] + frame.shape[-1] ** 2
