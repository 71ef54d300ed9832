"""Learns which words go with which boxes, from sentences and boxes with no pixels."""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import cross_entropy, embedding_bag

from orvos_core.query.parsing import parse
from orvos_core.query.ranker import box_features, tokens
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Box, Floats

MIN_COUNT = 8
MAX_BOXES = 6
PENALTY = 5


class Example(NamedTuple):
    image_id: int
    tokens: list[str]
    boxes: Floats
    """The features of the right box, then of the photo's other boxes."""


def examples(path: Path) -> Iterator[Example]:
    photos = defaultdict(list)
    for record in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
        x, y, width, height = record["box"]
        photos[record["image_id"], Box(0, 0, record["width"], record["height"])].append(
            (record["sentence"], Box(x, y, x + width, y + height))
        )
    for (image_id, view), said in photos.items():
        features = {box: box_features(box, view) for _, box in said}
        for sentence, box in said:
            if others := [row for other, row in features.items() if other.iou(box) < 0.5]:
                with suppress(OrvosError):
                    words = sorted(set(tokens(parse(sentence).target)))
                    yield Example(image_id, words, np.array([features[box], *others][:MAX_BOXES]))


def fit(data: list[Example]) -> tuple[dict[str, int], Floats]:
    counts = Counter(token for example in data for token in example.tokens)
    known = {t: i for i, t in enumerate(sorted(t for t in counts if counts[t] >= MIN_COUNT))}
    bags = [[known[t] for t in example.tokens if t in known] for example in data]
    flat = torch.tensor([row for bag in bags for row in bag])
    starts = torch.tensor([0, *map(len, bags)][:-1]).cumsum(0)
    boxes = torch.nn.utils.rnn.pad_sequence([torch.from_numpy(e.boxes) for e in data], True)
    padding = torch.where(boxes.any(dim=2), 0, -torch.inf)
    table = torch.zeros(len(known), boxes.shape[2], requires_grad=True)
    optimiser = torch.optim.LBFGS([table], max_iter=120, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        logits = (boxes * embedding_bag(flat, table, starts, mode="sum")[:, None]).sum(2) + padding
        value = cross_entropy(logits, torch.zeros(len(data), dtype=torch.long), reduction="sum")
        (value := value + PENALTY * table.square().sum()).backward()
        return value

    optimiser.step(loss)
    return known, table.detach().numpy()


def accuracy(data: list[Example], known: dict[str, int], table: Floats) -> float:
    """Among true boxes. A tie counts as its share."""
    right = 0.0
    for example in data:
        logits = example.boxes @ table[[known[t] for t in example.tokens if t in known]].sum(axis=0)
        right += (logits[0] == logits.max()) / (logits == logits.max()).sum()
    return right / len(data)
