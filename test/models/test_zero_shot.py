"""Zero-shot detectors by name: OWL-ViT's real weights, and other families' classes, tiny."""

import numpy as np
import pytest
import transformers as hf

from orvos_core.config.select import SelectConfig
from orvos_core.perception.zero_shot import ZeroShotDetector
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.hub import locate
from orvos_core.types.geometry import Box, bounds
from test.photos import CAT, CUP

PORTRAIT = np.vstack([CUP, CAT])
RUNTIME = Runtime.choose("cpu", "auto")
SMALL = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def owlv2():
    vision = SMALL | {"image_size": 64, "patch_size": 16}
    config = hf.Owlv2Config(text_config=SMALL, vision_config=vision, projection_dim=32)
    return hf.Owlv2ForObjectDetection(config), hf.Owlv2Processor(
        hf.Owlv2ImageProcessorPil(size={"height": 64, "width": 64}),
        hf.AutoTokenizer.from_pretrained(locate(SelectConfig().finder)),
    )


def grounding_dino():
    swin = hf.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, out_indices=[2, 3, 4])
    config = hf.GroundingDinoConfig(
        backbone_config=swin, text_config=SMALL | {"model_type": "bert"}, d_model=32, num_queries=10
    )
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "cat", "."]
    return hf.GroundingDinoForObjectDetection(config), hf.GroundingDinoProcessor(
        hf.GroundingDinoImageProcessorPil(size={"shortest_edge": 128, "longest_edge": 128}),
        hf.BertTokenizer(vocab={word: i for i, word in enumerate(words)}),
    )


@pytest.mark.parametrize("family", [owlv2, grounding_dino])
def test_a_family_gives_boxes_inside_the_frame(family, tmp_path):
    hf.set_seed(0)
    for part in family():
        part.save_pretrained(tmp_path)
    boxes = ZeroShotDetector(str(tmp_path), RUNTIME).propose(PORTRAIT, "a cat " * 80)
    assert boxes
    assert all(box.share_inside(bounds(PORTRAIT)) == 1 for box in boxes)


def test_its_boxes_are_in_a_portrait_frames_pixels():
    best = ZeroShotDetector(SelectConfig().finder, RUNTIME).propose(PORTRAIT, "a cat")[0]
    assert best.iou(Box(0, 240, 240, 480)) > 0.7
