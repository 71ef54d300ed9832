"""How well a judge tells true descriptions of an object from false ones.

    python benchmarks/judge.py COCO_FOLDER [JUDGE]

Objects are COCO train2017 boxes. Their descriptions, in judge_phrases.csv, are model-labelled.
The detector's labels play no part.
"""

import csv
import json
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from orvos_core.camera import Camera, Frame
from orvos_core.config.profiles import TrackerConfig
from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Box
from orvos_core.media.images import read_rgb
from orvos_core.model.runtime import Runtime
from orvos_core.model.sam2 import Sam2Base
from orvos_core.reasoners.select.candidates import Candidate, Look
from orvos_core.reasoners.select.detector import Proposal
from orvos_core.reasoners.select.evidence import Weigher
from orvos_core.reasoners.select.judge import Judge
from orvos_core.reasoners.select.query import parse
from orvos_core.tracking.sam2 import Sam2

TRACKER = TrackerConfig()
CONFIG = SelectConfig()


def objects(coco: Path) -> Iterator[tuple[Frame, Box, dict[str, str]]]:
    """Each object with its phrases by kind. A false name is another class of the same family."""
    records = json.loads((coco / "annotations/instances_train2017.json").read_bytes())
    images, annotations, classes = (
        {record["id"]: record for record in records[key]}
        for key in ("images", "annotations", "categories")
    )
    chance = random.Random(0)
    for row in csv.DictReader(
        Path(__file__).with_name("judge_phrases.csv").read_text().splitlines()
    ):
        annotation = annotations[int(row.pop("annotation_id"))]
        image_id, own = annotation["image_id"], classes[annotation["category_id"]]
        shown = {a["category_id"] for a in annotations.values() if a["image_id"] == image_id}
        absent = [c for c in classes.values() if c["id"] not in shown]
        family = [c for c in absent if c["supercategory"] == own["supercategory"]]
        names = {"name_true": own["name"], "name_false": chance.choice(family or absent)["name"]}
        x, y, width, height = annotation["bbox"]
        frame = Camera().observe(read_rgb(coco / "train2017" / images[image_id]["file_name"]), 0)
        yield frame, Box(x, y, x + width, y + height), names | row


def measure(coco: str, judge_name: str = CONFIG.judge) -> dict[str, object]:
    runtime = Runtime.choose("cpu", "auto")
    judge, sam = (
        Judge(judge_name, runtime),
        Sam2(Sam2Base(TRACKER.model, TRACKER.side_px, runtime), TRACKER.memory_frames),
    )
    margins = defaultdict(list)
    for frame, box, phrases in objects(Path(coco)):
        for kind, phrase in phrases.items():
            if (query := parse(phrase)).description:
                candidate = Candidate(0, Proposal(box, 1, {}), Look.of(frame, box))
                weigher = Weigher(query, None, judge, sam.outline, CONFIG)
                margins[kind].append(weigher.margins(frame, [candidate], lambda: None)[candidate])
    true, false = (
        np.concatenate([values for kind, values in margins.items() if kind.endswith(end)])
        for end in ("_true", "_false")
    )
    return {
        "phrases": len(true) + len(false),
        "auc": round(float(np.mean(true[:, None] > false)), 3),
        "accepted": {
            kind: round(float(np.mean(np.array(v) > 0)), 2) for kind, v in margins.items()
        },
    }


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
