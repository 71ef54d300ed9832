"""The paper's five-row ablation, on tiny random base models and generated clips.

    python -m benchmarks.ablation WORK_FOLDER [--seeds 0 1 2] [--steps N]

Finished runs in WORK_FOLDER are kept, so seeds can run side by side and be summed up afterwards.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn.functional import mse_loss
from transformers import SmolVLMForConditionalGeneration

from benchmarks.shapes import FIRST_FRAME_OUT_OF_CONTEXT, FPS, FRAMES, Shapes, Stills
from orvos_core import Segmenter
from orvos_core.paper.checkpoint import WEIGHTS
from orvos_core.tools.evaluation.metrics import FrameScore
from orvos_core.tools.training.corpus import Corpus
from orvos_core.tools.training.recipe import Recipe, SamplingConfig
from orvos_core.tools.training.state import RunState
from orvos_core.tools.training.trainer import Trainer
from test import tiny

ROWS = {
    "current frame only": {"context_frames": 0, "fusion": False, "reservoir": "none"},
    "+ context window": {"fusion": False, "reservoir": "none"},
    "+ affinity fusion": {"reservoir": "none"},
    "+ reservoir, uniform": {"reservoir": "uniform"},
    "+ dense-to-sparse": {},
}
TRAINING_CLIPS, HELD_OUT_CLIPS = 8000, 60
VISION_STEPS, STILLS_STEPS = 2000, 600
LAYERS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]


def pretrain_vision(folder: Path) -> None:
    """Training freezes the vision tower, so first teach it what a still holds."""
    model = SmolVLMForConditionalGeneration.from_pretrained(folder)
    stills = Stills("vision", TRAINING_CLIPS)
    frames = [(name, video.frames[0]) for name, video in stills.videos.items()]
    pixels = torch.tensor(np.stack([stills.image(*f) for f in frames])).permute(0, 3, 1, 2)
    facts = torch.tensor(np.stack([stills.facts(*f) for f in frames]))
    targets = facts @ torch.randn(facts.shape[1], model.config.text_config.hidden_size) / 3
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, VISION_STEPS)
    for batch in torch.randint(len(frames), (VISION_STEPS, 64)):
        patches = model.model.vision_model(pixels[batch] / 127.5 - 1).last_hidden_state
        optimizer.zero_grad()
        mse_loss(model.model.connector(patches)[:, 0], targets[batch]).backward()
        optimizer.step()
        schedule.step()
    model.save_pretrained(folder)


def recipe(work: Path, row: str, seed: int, steps: int) -> Recipe:
    if not (work / "sam").exists():
        tiny.smolvlm(work / "backbone", width=64, side_tokens=1)
        pretrain_vision(work / "backbone")
        tiny.sam2(work / "sam")
    network = {
        "backbone": str(work / "backbone"),
        "frame_side_px": tiny.SIDE,
        "sam": str(work / "sam"),
        "sam_side_px": tiny.SIDE,
        "lora_rank": 32,
        "lora_targets": LAYERS,
        "read_size": 4,
        "memory_tokens": 2,
        "memory_width": 32,
    }
    return Recipe(
        network=network | ROWS[row],
        sampling={"clip_frames": FRAMES, "strides": (1, 1), "absent_share": 0, "change_share": 0},
        seed=seed,
        steps=steps,
        batch_clips=64,
        learning_rate=1e-3,
        warmup_steps=20,
        device="cpu",
        precision="float32",
        cache_features=True,
        cache_dir=work / "features",
        validate_every=steps,
    )


def train(settings: Recipe, data: Shapes, out: Path, start_from: Path | None = None) -> Path:
    corpus = Corpus.split([data])
    state = RunState(out, settings, corpus, resume=out.exists())
    trainer = Trainer(settings, corpus, out, state)
    if start_from and not state.resumed:
        trainer.network.load_state_dict(load_file(start_from / WEIGHTS), strict=False)
    list(trainer.run())
    return out


def pretrained(work: Path, seed: int) -> Path:
    """Every row starts from this, as the paper's rows start from pretrained base models."""
    settings = recipe(work, "current frame only", seed, STILLS_STEPS)
    sampling = SamplingConfig(clip_frames=1, absent_share=0.25, change_share=0)
    settings = settings.model_copy(update={"learning_rate": 2e-3, "sampling": sampling})
    return train(settings, Stills("stills", TRAINING_CLIPS), work / f"stills-seed-{seed}")


def score(checkpoint: Path) -> dict[str, float]:
    """J&F by kind of query, in real streams, on the frames past the reach of the context."""
    segmenter, held_out = Segmenter.load(checkpoint, "cpu"), Shapes("held-out", HELD_OUT_CLIPS)
    scores = defaultdict(list)
    for name, video in held_out.videos.items():
        streams = {key: segmenter.stream(e.exp) for key, e in video.expressions.items()}
        camera = streams["colour"].new_camera()
        for t, frame_name in enumerate(video.frames):
            frame = camera.observe(held_out.image(name, frame_name), t / FPS)
            for key, stream in streams.items():
                mask, truth = stream.process(frame).mask, held_out.truth(name, key, frame_name)
                if t >= FIRST_FRAME_OUT_OF_CONTEXT:
                    j_and_f = FrameScore.of(truth, mask).j_and_f
                    scores[video.expressions[key].category].append(100 * j_and_f)
    return {category: fmean(values) for category, values in scores.items()}


def run(work: Path, row: str, seed: int, steps: int) -> dict[str, float]:
    out = work / f"row-{list(ROWS).index(row)}-seed-{seed}-steps-{steps}"
    if not (saved := out / "scores.json").exists():
        start = time.monotonic()
        data = Shapes("training", TRAINING_CLIPS)
        train(recipe(work, row, seed, steps), data, out, pretrained(work, seed))
        saved.write_text(json.dumps(score(out) | {"minutes": (time.monotonic() - start) / 60}))
    scores = json.loads(saved.read_bytes())
    print(f"{row}, seed {seed}:", {name: round(x, 1) for name, x in scores.items()}, flush=True)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--steps", type=int, default=550)
    args = parser.parse_args()
    means = {}
    for row in ROWS:
        runs = [run(args.work.resolve(), row, seed, args.steps) for seed in args.seeds]
        means[row] = {name: round(fmean(r[name] for r in runs), 1) for name in runs[0]}
    print(json.dumps(means))


if __name__ == "__main__":
    main()
