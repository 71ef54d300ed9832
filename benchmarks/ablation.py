"""The paper's ablation, on tiny random base models and generated clips.

    python -m benchmarks.ablation WORK_FOLDER [--seeds 0 1 2] [--rows 0 1 ...]

Finished runs in WORK_FOLDER are kept, so seeds can run side by side and be summed up afterwards.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn.functional import mse_loss
from transformers import Sam2VideoModel, SmolVLMForConditionalGeneration

from benchmarks.ablation_scores import long_scores, short_scores
from benchmarks.shapes import Shapes, Stills
from harness import tiny
from orvos_core.paper.checkpoint import WEIGHTS
from orvos_core.paper.network import Network
from orvos_core.runtime.device import IMAGENET_STD
from orvos_core.tools.training.corpus import Corpus
from orvos_core.tools.training.recipe import Recipe
from orvos_core.tools.training.state import RunState
from orvos_core.tools.training.trainer import Trainer

NO_RESERVOIR = {"reservoir": "none"}
ROWS = {
    "current frame only": {"context_frames": 0, "fusion": False, **NO_RESERVOIR},
    "+ context window": {"fusion": False, **NO_RESERVOIR},
    "+ affinity fusion": NO_RESERVOIR,
    "+ reservoir, uniform": {"reservoir": "uniform"},
    "+ dense-to-sparse": {},
    "+ gated writes": {"write_confidence": 0.9},
    "context without its change": {"fusion": False, "context_change": False, **NO_RESERVOIR},
}
TRAINING_CLIPS, ROW_STEPS, PAIR_STEPS, SHORT_STEPS, LONG_STEPS = 3000, 250, 300, 500, 400
WORDS = f"{tiny.TEXT} top middle bottom moved"
VISION_STEPS, STILLS_STEPS = 2000, 1000
QUICK = {"batch_clips": 64, "learning_rate": 2e-3}
"""For clips of one or two frames."""
LAYERS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]


def pretrain_vision(folder: Path) -> None:
    """Training freezes the vision tower, so first teach it what a still holds."""
    model = SmolVLMForConditionalGeneration.from_pretrained(folder)
    stills = Stills("vision", TRAINING_CLIPS)
    frames = [(name, video.frames[0]) for name, video in stills.videos.items()]
    pixels = torch.tensor(np.stack([stills.image(*f) for f in frames])).permute(0, 3, 1, 2)
    facts = torch.tensor(np.stack([stills.facts(*f) for f in frames])).flatten(1)
    targets = facts @ torch.randn(facts.shape[1], model.config.text_config.hidden_size) / 4
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, VISION_STEPS)
    for batch in torch.randint(len(frames), (VISION_STEPS, 64)):
        patches = model.model.vision_model(pixels[batch] / 127.5 - 1).last_hidden_state
        optimizer.zero_grad()
        mse_loss(model.model.connector(patches)[:, 0], targets[batch]).backward()
        optimizer.step()
        schedule.step()
    model.save_pretrained(folder)


def colour_blind(folder: Path) -> None:
    """As SAM 2 knows no names, the language model must then look at the frame and say where."""
    model = Sam2VideoModel.from_pretrained(folder)
    weight = model.vision_encoder.backbone.patch_embed.projection.weight.data
    weight[:] = weight[:, :1] * torch.tensor(IMAGENET_STD)[:, None, None] / IMAGENET_STD[0]
    model.save_pretrained(folder)


def recipe(work: Path, row: str, seed: int, steps: int, **sampling: object) -> Recipe:
    if not (work / "sam").exists():
        torch.manual_seed(0)
        tiny.smolvlm(work / "backbone", width=64, side_tokens=1, text=WORDS)
        pretrain_vision(work / "backbone")
        colour_blind(Path(tiny.sam2(work / "sam")))
    network = {
        "backbone": str(work / "backbone"),
        "frame_side_px": tiny.SIDE,
        "sam": str(work / "sam"),
        "sam_side_px": tiny.SIDE,
        "lora_rank": 32,
        "lora_targets": LAYERS,
        "read_size": 4,
        "memory_tokens": 2,
        "memory_width": 128,
    }
    return Recipe(
        network=network | ROWS[row],
        sampling={"strides": (1, 1), "absent_share": 0, "change_share": 0, "max_shift": 0}
        | sampling,
        seed=seed,
        steps=steps,
        batch_clips=24,
        learning_rate=1e-3,
        warmup_steps=20,
        device="cpu",
        precision="float32",
        cache_features=True,
        cache_dir=work / "features",
        save_every=steps,
        validate_every=steps,
    )


def train(settings: Recipe, data: Shapes, out: Path, start_from: Path | None = None) -> Network:
    corpus = Corpus.split([data])
    state = RunState(out, settings, corpus, resume=out.exists())
    trainer = Trainer(corpus, out, state)
    if start_from and not state.resumed:
        trainer.network.load_state_dict(load_file(start_from / WEIGHTS), strict=False)
    list(trainer.run())
    return trainer.network


def on_stills(work: Path, row: str, seed: int, steps: int, out: Path, start: Path | None) -> Path:
    """A pretrained model can already ground words, wherever in its sequence the picture stands.

    So a row's history is first filled with the same still, which says nothing about time.
    """
    settings = recipe(work, row, seed, steps, clip_frames=1, run_in_frames=6 * bool(start))
    data = Stills("stills", TRAINING_CLIPS)
    train(settings.model_copy(update=QUICK), data, out, start)
    return out


def on_short_clips(work: Path, row: str, seed: int) -> Network:
    out, has_reservoir = folder(work, row, seed), ROWS[row].get("reservoir") != "none"
    shared = on_stills(work, next(iter(ROWS)), seed, STILLS_STEPS, work / f"seed-{seed}", None)
    stills = on_stills(work, row, seed, ROW_STEPS, out / "stills", shared)
    pairs = recipe(work, row, seed, PAIR_STEPS, clip_frames=2, run_in_frames=0, from_start=True)
    data = Shapes(["plain"], "pairs", TRAINING_CLIPS)
    train(pairs.model_copy(update=QUICK), data, out / "pairs", stills)
    short = recipe(work, row, seed, SHORT_STEPS, run_in_frames=0, from_start=True)
    tasks = ["plain", "plain", "veiled", *["flickering"] * 2 * has_reservoir]
    network = train(short, Shapes(tasks, "short", TRAINING_CLIPS), out / "short", out / "pairs")
    if has_reservoir:  # Where colours stay, it learns to take the mean of its entries.
        data = Shapes(["plain", "flickering", "flickering"], "recent", TRAINING_CLIPS)
        network = train(short, data, out / "recent", out / "short")
    return network


def trained(work: Path, row: str, seed: int) -> Network:
    """The rows with a reservoir share their short clips, and then go on to long streams."""
    if ROWS[row].get("reservoir") == "none":
        return on_short_clips(work, row, seed)
    on_short_clips(work, shared := "+ dense-to-sparse", seed)
    data = Shapes(["long", "long", "flickering", "plain"], "long", TRAINING_CLIPS)
    settings = recipe(work, row, seed, LONG_STEPS, run_in_frames=48, from_start=True)
    start = folder(work, shared, seed) / "recent"
    return train(settings, data, folder(work, row, seed) / "long", start)


def folder(work: Path, row: str, seed: int) -> Path:
    return work / f"row-{list(ROWS).index(row)}-seed-{seed}"


def run(work: Path, row: str, seed: int) -> dict[str, float]:
    if not (saved := folder(work, row, seed) / "scores.json").exists():
        network = trained(work, row, seed)
        saved.write_text(json.dumps(short_scores(network) | long_scores(network)))
    scores = json.loads(saved.read_bytes())
    print(f"{row}, seed {seed}:", {name: round(x, 1) for name, x in scores.items()}, flush=True)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--rows", type=int, nargs="+", default=range(len(ROWS)))
    args = parser.parse_args()
    summary = {}
    for row in (list(ROWS)[number] for number in args.rows):
        runs = [run(args.work.resolve(), row, seed) for seed in args.seeds]
        figures = {name: [one[name] for one in runs] for name in runs[0]}
        summary[row] = {
            k: f"{fmean(x):.1f} ({min(x):.0f} to {max(x):.0f})" for k, x in figures.items()
        }
    print(json.dumps(summary, indent=1))


if __name__ == "__main__":
    main()
