"""The real model classes at a tiny size, with seeded random weights, saved as hub folders are."""

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

CONTROL = [
    *("<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>"),
    *("<fake_token_around_image>", "<image>", "<end_of_utterance>"),
]
TEXT = "User: Segment the red green blue yellow one that is moving came first last."
SIDE = 64


def _tokenizer(folder, text=TEXT):
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=CONTROL,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator([text, "Assistant:"], trainer)
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=core)
    tokenizer.save_pretrained(folder)
    return tokenizer


def _language(tokenizer, width):
    return {
        "vocab_size": len(tokenizer),
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 4,
        "head_dim": width // 4,
        "initializer_range": width**-0.5,
        "pad_token_id": 0,
    }


def smolvlm(folder, width=32, side_tokens=2, seed=0, text=TEXT):
    tokenizer = _tokenizer(folder, text)
    torch.manual_seed(seed)
    vision = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "image_size": SIDE,
        "patch_size": 16,
    }
    config = hf.SmolVLMConfig(
        text_config={"model_type": "llama", **_language(tokenizer, width)},
        vision_config=vision,
        scale_factor=4 // side_tokens,
        image_token_id=CONTROL.index("<image>"),
        pad_token_id=0,
    )
    hf.SmolVLMForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)


def qwen3_vl(folder, text=TEXT, patch_px=8):
    tokenizer = _tokenizer(folder, text)
    torch.manual_seed(0)
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 1, 1]}
    vision = {
        "depth": 3,
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_heads": 2,
        "patch_size": patch_px,
        "out_hidden_size": 32,
        "num_position_embeddings": 16,
        "deepstack_visual_indexes": [0, 1],
        "initializer_range": 0.2,
    }
    config = hf.Qwen3VLConfig(
        text_config={**_language(tokenizer, 32), "rope_parameters": rope},
        vision_config=vision,
        image_token_id=CONTROL.index("<|image_pad|>"),
        vision_start_token_id=CONTROL.index("<|vision_start|>"),
        vision_end_token_id=CONTROL.index("<|vision_end|>"),
    )
    hf.Qwen3VLForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)


def sam2(folder, width=64):
    torch.manual_seed(0)
    hiera = {
        "model_type": "sam2_hiera_det_model",
        "hidden_size": 8,
        "blocks_per_stage": [1, 1, 1, 1],
        "embed_dim_per_stage": [8, 16, 32, 64],
        "num_attention_heads_per_stage": [1, 1, 1, 1],
        "window_size_per_stage": [4, 4, 4, 2],
        "global_attention_blocks": [],
    }
    config = hf.Sam2VideoConfig(
        vision_config={
            "backbone_config": hiera,
            "backbone_channel_list": [64, 32, 16, 8],
            "fpn_hidden_size": width,
        },
        prompt_encoder_config={"hidden_size": width},
        mask_decoder_config={
            "hidden_size": width,
            "mlp_dim": width,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "iou_head_hidden_dim": 8,
        },
        memory_attention_hidden_size=width,
        memory_attention_num_layers=1,
        memory_attention_feed_forward_hidden_size=width,
        memory_encoder_hidden_size=width,
        memory_encoder_output_channels=64,
        mask_downsampler_embed_dim=width,
        memory_fuser_num_layers=1,
        memory_fuser_embed_dim=width,
        memory_fuser_intermediate_dim=width,
    )
    model = hf.Sam2VideoModel(config)
    # transformers' own initial weights are sized for wide layers, and let no signal through these.
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d | torch.nn.ConvTranspose2d):
            torch.nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    model.save_pretrained(folder)
    return str(folder)


def select(folder):
    """Settings for `select` that name tiny models."""
    torch.manual_seed(0)
    layers = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    layers["num_attention_heads"] = 2
    text = layers | {"vocab_size": 512, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
    towers = {"text_config": text, "vision_config": layers | {"image_size": SIDE, "patch_size": 16}}
    backbone = hf.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage4"]
    )
    detr = hf.DetrConfig(
        backbone_config=backbone,
        d_model=16,
        num_queries=4,
        id2label={0: "cup"},
        **{f"{side}_layers": 1 for side in ("encoder", "decoder")},
        **{f"{side}_ffn_dim": 16 for side in ("encoder", "decoder")},
    )
    networks = {
        "detector": hf.DetrForObjectDetection(detr),
        "finder": hf.OwlViTForObjectDetection(hf.OwlViTConfig(**towers, projection_dim=16)),
        "matcher": hf.SiglipModel(hf.SiglipConfig(**towers)),
    }
    for head in (networks["finder"].class_head, networks["finder"].box_head):
        for weight in head.parameters():
            torch.nn.init.normal_(weight, std=0.01)
    for role, network in networks.items():
        network.save_pretrained(folder / role)
        tokenizer = _tokenizer(folder / role)
        tokenizer.pad_token = CONTROL[1]
        tokenizer.save_pretrained(folder / role)
    settings = {role: str(folder / role) for role in networks}
    return settings | {"judge": smolvlm(folder / "judge"), "detector_side_px": SIDE}
