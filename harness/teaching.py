"""A small labelled set of moving squares, and a recipe that trains tiny models on it."""

import json

import numpy as np
import PIL.Image
from safetensors.torch import load_file

from harness import tiny
from orvos_core.datasets import open_dataset
from orvos_core.datasets.refer import META_FILE, image_path, mask_path
from orvos_core.paper.checkpoint import WEIGHTS
from orvos_core.tools.training.corpus import Corpus
from orvos_core.tools.training.recipe import Recipe
from orvos_core.tools.training.state import RunState
from orvos_core.tools.training.trainer import Trainer
from orvos_core.video.images import write_mask

QUERIES = {"the red one": (255, 0, 0), "the green one": (0, 255, 0)}
FRAMES, FPS = 6, 4


def squares(seed, t):
    """An image and each query's mask. One seed in four lacks red, and one lacks green."""
    rng = np.random.default_rng(seed)
    rgb = np.full((48, 64, 3), 90, np.uint8)
    masks = {}
    for number, (query, lane) in enumerate(zip(QUERIES, rng.permutation(2), strict=True)):
        x = (rng.integers(44) + 7 * t) % 44
        masks[query] = np.zeros((48, 64), bool)
        masks[query][2 + 24 * lane : 22 + 24 * lane, x : x + 20] = seed % 4 != number
        rgb[masks[query]] = QUERIES[query]
    return rgb, masks


def write_site(root, videos=8):
    meta = {"version": 1, "labels": "model-labelled", "videos": {}}
    for seed in range(videos):
        name = f"v{seed}"
        for t in range(FRAMES):
            rgb, masks = squares(seed, t)
            image_path(root, name, str(t)).parent.mkdir(parents=True, exist_ok=True)
            PIL.Image.fromarray(rgb).save(image_path(root, name, str(t)), quality=95)
            for key, mask in enumerate(masks.values()):
                write_mask(mask_path(root, name, str(key), str(t)), mask)
        meta["videos"][name] = {
            "fps": FPS,
            "frames": [str(t) for t in range(FRAMES)],
            "expressions": {str(key): {"exp": query} for key, query in enumerate(QUERIES)},
        }
    (root / META_FILE).write_text(json.dumps(meta))
    return root


def network_settings(bases, backbone="smolvlm", **changes):
    return {
        "backbone": bases[backbone],
        "frame_side_px": tiny.SIDE,
        "sam": bases["sam2"],
        "sam_side_px": tiny.SIDE,
        "context_frames": 2,
        "context_side_tokens": 1,
        "read_size": 3,
        "memory_tokens": 2,
        "memory_width": 16,
    } | changes


def recipe_settings(bases, **changes):
    return {
        "network": network_settings(bases),
        "sampling": {"clip_frames": 3, "strides": [1, 2]},
        "steps": 3,
        "batch_clips": 2,
        "warmup_steps": 1,
        "device": "cpu",
        "precision": "float32",
    } | changes


def train(out, data, settings, resume=False, hold_out=(), start_from=None):
    """Returns the trainer and its reports."""
    recipe = Recipe.model_validate(settings)
    corpus = Corpus.split([open_dataset(data)], hold_out=hold_out)
    trainer = Trainer(corpus, out, RunState(out, recipe, corpus, resume))
    if start_from:
        trainer.network.load_state_dict(load_file(start_from / WEIGHTS), strict=False)
    return trainer, list(trainer.run())
