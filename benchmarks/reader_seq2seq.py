"""The reader's other design: flan-t5-small writes out the tagged sentence.

    python -m benchmarks.reader_seq2seq DATA_FOLDER [--seconds 420]

It trains on the reader's own lessons for that long, and is scored as the reader's likeliest reading
is, on every fourth sentence of the calibration split.
"""

import itertools
import json
import time
from collections import Counter
from pathlib import Path

import torch
import typer
from transformers import AutoTokenizer, T5ForConditionalGeneration

from orvos_core.query.reader.gist import gist
from orvos_core.query.reader.model import outcome
from orvos_core.tools.fitting.reader import corpus
from orvos_core.tools.fitting.reader.fit import Lessons
from orvos_core.tools.fitting.reader.notation import from_line, to_line

BASE, BATCH, RATE = "google/flan-t5-small", 16, 1e-3


def batches(lessons):
    while True:
        some = sorted(itertools.islice(lessons, 8 * BATCH), key=lambda one: len(one.sentence.text))
        yield from (some[at : at + BATCH] for at in range(0, len(some), BATCH))


def verdict(label, line):
    try:
        written = from_line(line.replace("*", "~"))
    except ValueError:
        return "malformed"
    if gist(outcome(written)[0]) == gist(outcome(label)[0]):
        return "agrees"
    is_copied = corpus.plain(written.sentence.text) == corpus.plain(label.sentence.text)
    return "differs" if is_copied else "changes the words"


def main(data: Path, seconds: float = 420) -> None:
    tokenizer = AutoTokenizer.from_pretrained(BASE)
    model = T5ForConditionalGeneration.from_pretrained(BASE, use_safetensors=True).eval()

    def encoded(texts):
        return tokenizer(texts, padding=True, return_tensors="pt")

    optimiser, seen = torch.optim.AdamW(model.parameters(), fused=True), 0
    lessons, start = iter(Lessons(data)), time.process_time()
    for batch in batches(lessons):
        if (share := (time.process_time() - start) / seconds) > 1:
            break
        optimiser.param_groups[0]["lr"] = RATE * min(share / 0.05, 1 - share)
        labels = encoded([to_line(one).replace("~", "*") for one in batch]).input_ids
        with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            inputs = encoded([one.sentence.text for one in batch])
            model(**inputs, labels=labels.masked_fill(labels == 0, -100)).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        seen += len(batch)

    labels = [one for some in corpus.read_split("calibration", data).values() for one in some][::4]
    verdicts, start = Counter(), time.process_time()
    for label in labels:
        ids = model.generate(**encoded([label.sentence.text]), max_new_tokens=128)[0]
        verdicts[verdict(label, tokenizer.decode(ids, skip_special_tokens=True))] += 1
    each_ms = round(1000 * (time.process_time() - start) / len(labels))
    print(json.dumps({"trained_on": seen, "ms_a_sentence": each_ms, **verdicts}))


if __name__ == "__main__":
    typer.run(main)
