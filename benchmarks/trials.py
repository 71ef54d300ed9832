"""Scores a file of trials with the plain pipeline that a user would write, and with `select`.

    python -m benchmarks.trials TRIALS.jsonl --out DIR [--root DIR] [--only stock|ours]

The plain pipeline is transformers' OWL-ViT, whose best box for the whole sentence prompts
transformers' SAM 2, on the last frame. `stock` answers ABSENT under OWL-ViT's usual threshold, and
`stock-always` never does. Each method gets a folder under --out, as `orvos eval` writes it.
"""

import argparse
import time
from collections import deque
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import PIL.Image
import rich
import torch
from torch.nn.functional import interpolate
from transformers import AutoTokenizer, OwlViTForObjectDetection, Sam2Model
from transformers.image_transforms import center_to_corners_format
from transformers.image_utils import (
    IMAGENET_DEFAULT_MEAN,
    IMAGENET_DEFAULT_STD,
    OPENAI_CLIP_MEAN,
    OPENAI_CLIP_STD,
)

from orvos_core import Instance, OrvosError, Result, Segmenter, State
from orvos_core.cli.common import comma_separated, with_progress
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.hub import load_network, pretrained
from orvos_core.tools.evaluation.trials_inputs import open_trials
from orvos_core.tools.evaluation.trials_report import check_free, table, write_report
from orvos_core.tools.evaluation.trials_run import Attempt, attempt_group

DETECTOR, SAM = "google/owlvit-base-patch32", "facebook/sam2.1-hiera-tiny"
THRESHOLD = 0.1
FOLDERS = {"stock": ("stock", "stock-always"), "ours": ("ours",)}


def pixels(rgb, side, resample, mean, std):
    """What the models' image processors give, without their need for torchvision."""
    resized = np.asarray(PIL.Image.fromarray(rgb).resize((side, side), resample))
    return torch.from_numpy((resized / 255 - mean) / std).float().permute(2, 0, 1)[None]


class Stock:
    def __init__(self):
        runtime = Runtime.choose("cpu", "float32")
        with pretrained(DETECTOR) as folder:
            self.tokenizer = AutoTokenizer.from_pretrained(folder)
            self.detector = load_network(OwlViTForObjectDetection, folder, runtime)
        with pretrained(SAM) as folder:
            self.sam = load_network(Sam2Model, folder, runtime)

    @torch.inference_mode()
    def best_boxes(self, rgb, queries):
        """Each query's best score, and that box's corners as shares of the frame."""
        config = self.detector.config
        side, length = config.vision_config.image_size, config.text_config.max_position_embeddings
        image = pixels(rgb, side, PIL.Image.BICUBIC, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD)
        text = self.tokenizer(
            queries, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )
        found = self.detector(text.input_ids, image, text.attention_mask)
        scores, best = found.logits[0].sigmoid().max(dim=0)
        return scores.tolist(), center_to_corners_format(found.pred_boxes[0, best])

    @torch.inference_mode()
    def masks(self, rgb, boxes):
        side = self.sam.config.prompt_encoder_config.image_size
        image = pixels(rgb, side, PIL.Image.BILINEAR, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        logits = self.sam(image, input_boxes=boxes[None] * side, multimask_output=False).pred_masks
        return (interpolate(logits[0], rgb.shape[:2], mode="bilinear")[:, 0] > 0).numpy()

    def attempt_group(self, group):
        """Always answers. Each network sees the image once, and the trials split the time."""
        ((rgb, stamp_s, _),) = deque(group.frames(), maxlen=1)
        began = time.perf_counter()
        scores, boxes = self.best_boxes(rgb, [trial.query for trial in group.trials.values()])
        masks = self.masks(rgb, boxes)
        seconds = (time.perf_counter() - began) / len(masks)
        for (line, trial), score, mask in zip(group.trials.items(), scores, masks, strict=True):
            instances = (Instance(1, score, mask),) if mask.any() else ()
            state = State.PRESENT if instances else State.ABSENT
            result = Result(trial.query, stamp_s, mask.shape, state, instances=instances)
            yield Attempt(line, trial, rgb, result, seconds)


def thresholded(attempt):
    if attempt.result.score >= THRESHOLD:
        return attempt
    return replace(attempt, result=replace(attempt.result, state=State.ABSENT, instances=()))


def score_stock(groups, out):
    stock, progress = Stock(), with_progress(groups, "stock", len(groups))
    always = [attempt for group in progress for attempt in stock.attempt_group(group)]
    methods = ("stock", map(thresholded, always), THRESHOLD), ("stock-always", always, 0)
    for name, attempts, threshold in methods:
        settings = {"detector": DETECTOR, "sam": SAM, "threshold": threshold}
        rich.print(table(write_report(attempts, out / name, settings), name), "")


def score_ours(groups, out, model):
    segmenter, progress = Segmenter.load(model), with_progress(groups, "ours", len(groups))
    attempts = (attempt for group in progress for attempt in attempt_group(segmenter, group))
    report = write_report(attempts, out / "ours", segmenter.settings)
    rich.print(table(report, f"ours: {segmenter.reasoner}"), "")
    if seconds := list(first_answers_s(groups, report)):
        print(
            f"First answer on a new photo ({len(seconds)} photos, {segmenter.runtime}): "
            f"median {median(seconds):.2f} s, slowest {max(seconds):.2f} s"
        )


def first_answers_s(groups, report):
    """For each photo, the seconds up to and including its first trial that was answered."""
    entries = {entry["line"]: entry for entry in report["trials"]}
    for group in groups:
        if (group.root / next(iter(group.trials.values())).input).is_dir():
            continue
        seconds = 0
        for entry in map(entries.get, group.trials):
            seconds += entry["seconds"]
            if entry["state"] in (State.PRESENT, State.ABSENT):
                yield seconds
                break


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("trials", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--root", type=Path)
    parser.add_argument("--kinds", type=comma_separated, default=[])
    parser.add_argument("--model", default="cpu", help="Our profile.")
    parser.add_argument("--only", choices=FOLDERS)
    args = parser.parse_args()
    methods = [args.only] if args.only else list(FOLDERS)
    try:
        for name in (name for method in methods for name in FOLDERS[method]):
            check_free(args.out / name)
        groups = open_trials(args.trials, args.root, args.kinds)
    except (OrvosError, OSError) as error:
        parser.error(str(error))
    if "stock" in methods:
        score_stock(groups, args.out)
    if "ours" in methods:
        score_ours(groups, args.out, args.model)


if __name__ == "__main__":
    main()
