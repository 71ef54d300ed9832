"""GPU memory and speed of `ground` in this process, beside the tracker, with the `gpu` profile.

    python -m benchmarks.ground make 4B FOLDER    # a real-size Qwen3-VL with random weights
    python -m benchmarks.ground measure FOLDER    # on a GPU that nothing else is using
    python -m benchmarks.ground measure FOLDER --escalate    # as select's second opinion

Random weights write no boxes. So the model writes as many tokens as an answer would take, and the
reasoner is handed fixed boxes in their place. This says nothing about accuracy.
"""

import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import torch
import transformers as hf
import typer
from skimage import data

from harness import tiny
from orvos_core import Segmenter
from orvos_core.reasoners.ground import prompts
from orvos_core.reasoners.ground.budget import GB, count_parameters, need_gb
from orvos_core.reasoners.ground.vlm import Reply
from orvos_core.runtime.device import Runtime

TOKENS_PER_BOX = 35
REFUSED = "la tasse rouge sur la table"
STEP_S = 3
"""Long enough for a second opinion to be asked again."""
TEXT = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
VISION = ("hidden_size", "intermediate_size", "depth", "deepstack_visual_indexes")
SIZES = {
    "2B": ((2048, 6144, 28, 16), (1024, 4096, 24, [5, 11, 17])),
    "4B": ((2560, 9728, 36, 32), (1024, 4096, 24, [5, 11, 17])),
    "8B": ((4096, 12288, 36, 32), (1152, 4304, 27, [8, 16, 24])),
}
PHOTO = np.tile(data.coffee(), (2, 3, 1))
app = typer.Typer(pretty_exceptions_enable=False)


@app.command()
def make(size: str, folder: Path) -> None:
    text, vision = SIZES[size]
    words = [*prompts.locate("", 8).parts, *prompts.verify("", [], None).parts[::2]]
    tiny.qwen3_vl(folder, " ".join([*words, "Earlier frame, at seconds"]))
    rope = {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [24, 20, 20]}
    config = hf.Qwen3VLConfig(
        text_config=dict(zip(TEXT, text, strict=True), num_key_value_heads=8, rope_parameters=rope),
        vision_config=dict(zip(VISION, vision, strict=True), out_hidden_size=text[0]),
        tie_word_embeddings=size != "8B",
    )
    with torch.device("cuda"):
        model = hf.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder)


class Scripted:
    def __init__(self, vlm, tokens_per_box=TOKENS_PER_BOX):
        self.vlm, self.token_px, self.boxes = vlm, vlm.token_px, 0
        self.tokens_per_box = tokens_per_box

    def show(self, scene, interrupt):
        ask = self.vlm.show(scene, interrupt)

        def answer(question):
            tokens = 3 + self.tokens_per_box * self.boxes if question.max_boxes else 2
            ask(replace(question, max_tokens=tokens))
            found = [{"bbox_2d": [120 * i, 40, 120 * i + 200, 450]} for i in range(self.boxes)]
            return Reply(json.dumps(found) if question.max_boxes else "Yes")

        return answer


def view(stamp_s):
    x = round(100 + 100 * np.sin(stamp_s / 4))
    return PHOTO[:720, x : x + 1280]


@app.command()
def measure(
    model: str, tracker: str = "", device: str = "cuda", live_s: float = 8, escalate: bool = False
) -> None:
    with tempfile.NamedTemporaryFile("w") as file:
        settings = {"ground": {"model": model}, "tracker": {"model": tracker} if tracker else {}}
        print(json.dumps(settings | {"escalate": escalate}), file=file, flush=True)
        segmenter = Segmenter.load(file.name, device)
    reasoner, profile = segmenter.models.reasoner, segmenter.profile
    reasoner, query = (reasoner.ground, REFUSED) if escalate else (reasoner, "the cup")
    scripted = reasoner._vlm = Scripted(reasoner._vlm)
    parameters = count_parameters(model)
    need = need_gb(parameters, profile.ground, Runtime.choose(device, profile.precision), escalate)
    print(f"{parameters / 1e9:.2f} billion parameters, {segmenter.runtime}, budgeted {need:.1f} GB")

    with segmenter.stream(query) as stream:
        for t in range(9):  # Fills the context window and the keyframes.
            stream.step(view(t), t)
        for scripted.boxes in (0, 1, profile.ground.max_instances):
            seconds = []
            for _ in range(3):
                t, began = t + STEP_S, time.perf_counter()
                result = stream.step(view(t), t)
                assert not result.problem, result.problem
                seconds.append(time.perf_counter() - began)
            print(f"{scripted.boxes} boxes: {median(seconds):.2f} s for a step with an answer")

    for scripted.boxes in (1, profile.ground.max_instances):
        with segmenter.stream(query, "live") as stream:
            began, results = time.monotonic(), []
            while (t := time.monotonic() - began) < live_s or stream.counts.reasoned < 3:
                result = stream.step(view(t), t)
                assert result.state != "ERROR", result.reason
                if result.state != "SEARCHING":
                    results.append((result.reasoned_age, result.tracked_age))
                time.sleep(-time.monotonic() % (1 / 30))
            reasoned, tracked = np.max(results, axis=0)
            print(
                f"live, {scripted.boxes} boxes: oldest answer {reasoned:.1f} s, oldest tracker "
                f"step {tracked:.2f} s, {stream.counts.tracked / t:.1f} tracker steps a second"
            )
    if device != "cpu":
        free, total = torch.cuda.mem_get_info()
        print(
            f"{(total - free) / GB:.1f} GB of {torch.cuda.get_device_name()} in use; "
            f"tensors took {torch.cuda.max_memory_allocated() / GB:.1f} GB at most"
        )


if __name__ == "__main__":
    app()
