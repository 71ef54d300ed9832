"""Sentences about COCO train2017 photos, with the boxes that are known to fit them or not.

Names are COCO's classes. The sentences and the boxes in `data/ranker` are model-labelled.
"""

import csv
import itertools
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from orvos_core import Camera
from orvos_core.perception.vocabulary import head_of, meanings
from orvos_core.query.inspector import Inspector
from orvos_core.query.parsing import parse
from orvos_core.query.program import Describe, PartOf, Program, Region, subject_of, walk
from orvos_core.reasoners import Context
from orvos_core.reasoners.select.reasoner import SelectReasoner
from orvos_core.reasoners.select.search import Search
from orvos_core.tracking.objects import Scene
from orvos_core.tracking.scene import SceneTracker
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Box, Image
from orvos_core.video.frames import Frame
from orvos_core.video.images import read_rgb

FOLDER = Path(__file__).parents[4] / "data" / "ranker"
RIGHT_IOU, WRONG_IOU, PART_SHARE = 0.5, 0.3, 0.8
DEGRADED_SIDE_PX = 320


@dataclass(eq=False)
class Question:
    image_id: int
    kind: str
    """`refer` and `box` name one object, `name` and `purpose` any number; the rest fit none."""
    sentence: str
    program: Program
    is_degraded: bool
    targets: list[Box]
    of_the_kind: list[Box] | None
    """Everything that the noun fits, if that is known."""
    unsure: list[Box]
    scene: Scene
    inspector: Inspector

    @property
    def subject(self) -> Describe:
        return subject_of(self.program.target)

    def is_target(self, box: Box) -> bool:
        return any(box.iou(target) >= RIGHT_IOU for target in self.targets)

    def is_of_the_kind(self, box: Box) -> bool | None:
        """None for a box that half fits, or is a part, which gives way to the whole."""
        right = [*self.targets, *(self.of_the_kind or ())]
        overlap = max((box.iou(other) for other in right), default=0)
        if overlap >= RIGHT_IOU:
            return True
        is_part = any(box.share_inside(other) >= PART_SHARE for other in right)
        is_unsure = any(box.share_inside(other) >= 0.5 for other in self.unsure)
        return (
            None
            if self.of_the_kind is None or overlap >= WRONG_IOU or is_part or is_unsure
            else False
        )


def questions(coco: Path, reasoner: SelectReasoner) -> Iterator[Question]:
    records = json.loads((coco / "annotations/instances_train2017.json").read_bytes())
    classes = {c["id"]: c for c in records["categories"]}
    things, said = defaultdict(list), defaultdict(list)
    for one in records["annotations"]:
        things[one["image_id"]].append(classes[one["category_id"]] | one)
    for row in _rows("referring.csv") + _rows("referring_boxes.csv"):
        said[int(row["image_id"])].append({"kind": "box"} | row)
    for image in (image for image in records["images"] if image["id"] in said):
        id_, rgb = image["id"], read_rgb(coco / "train2017" / image["file_name"])
        rows = [*said[id_], *_made(things[id_], list(classes.values()), random.Random(id_))]
        frame, (twin, moved) = Camera().observe(rgb, 0), _degraded(rgb, id_)
        for row in rows:
            try:
                program = parse(row["sentence"])
            except OrvosError:
                continue
            if any(isinstance(node, PartOf | Region) for node in walk(program.target)):
                continue
            labels = _labels(row, subject_of(program.target), things[id_], classes)
            versions: list[tuple[Frame, Any]] = [(frame, labels)]
            if row["kind"] in ("name", "box", "absent"):
                versions.append((twin, [boxes and list(map(moved, boxes)) for boxes in labels]))
            for shown, (targets, of_the_kind, unsure) in versions:
                asked = id_, row["kind"], row["sentence"], program, shown is twin
                seen = _look(program, shown, reasoner)
                yield Question(*asked, targets, of_the_kind, unsure, *seen)


def _look(program: Program, frame: Frame, reasoner: SelectReasoner) -> tuple[Scene, Inspector]:
    """The camera's scene, with what only this sentence's names find."""
    ids = itertools.count(1)
    context = Context(SceneTracker(reasoner.detect, reasoner.config, ids).update(frame))
    return Search(program, reasoner.models, reasoner.config, ids).look(frame, context, lambda: None)


def _degraded(rgb: Image, seed: int) -> tuple[Frame, Callable[[Box], Box]]:
    """As a wrist camera might see it: small, overexposed and turned. And where a box then is."""
    scale, turns = DEGRADED_SIDE_PX / max(rgb.shape[:2]), seed % 4
    small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

    def moved(box: Box) -> Box:
        box, (height, width) = box.scaled(scale, scale), small.shape[:2]
        for _ in range(turns):
            box, height, width = Box(box.y0, width - box.x1, box.y1, width - box.x0), width, height
        return box

    return Camera().observe(np.rot90(cv2.convertScaleAbs(small, alpha=1.3), turns), 0), moved


def _made(
    objects: list[Any], classes: list[Any], chance: random.Random
) -> Iterator[dict[str, str]]:
    """Class names and riddles, some of which fit nothing."""
    shown, families = ({o[key] for o in objects} for key in ("name", "supercategory"))
    akin = [c["name"] for c in classes if c["name"] not in shown and c["supercategory"] in families]
    names = [*_some(chance, sorted(shown), 2), *_some(chance, akin, 1)]
    asked = [("name", f"the {name}", {name}) for name in names]
    riddles = [(row["riddle"], set(row["answers"].split("|"))) for row in _rows("riddles.csv")]
    for is_answered in (True, False):
        fitting = [(r, answers) for r, answers in riddles if bool(shown & answers) == is_answered]
        asked += [("purpose", riddle, names) for riddle, names in _some(chance, fitting, 1)]
    for kind, sentence, answers in asked:
        ids = " ".join(str(o["id"]) for o in objects if o["name"] in answers)
        yield {"kind": kind, "sentence": sentence, "annotation_ids": ids}


def _labels(
    row: dict[str, str], subject: Describe, objects: list[Any], classes: dict[int, Any]
) -> tuple[list[Box], list[Box] | None, list[Box]]:
    if "x0" in row:
        box = Box(*(float(row[edge]) for edge in Box._fields))
        return [box], [box] if not (subject.looks or subject.details) else None, []
    targets = [o for o in objects if str(o["id"]) in row["annotation_ids"].split()]
    names = set(meanings(head_of(subject.noun))) if subject.noun else set()
    names &= {c["name"] for c in classes.values()}
    kin: list[Any] | None = [o for o in objects if o["name"] in names]
    unsure = [o for o in objects if o["name"] in {t["name"] for t in targets}]
    if row["kind"] in ("name", "purpose", "absent"):
        kin = targets
    elif row["kind"] == "near" and not kin:
        kin = None
    unsure += [o for o in kin or () if o["iscrowd"]]
    return _boxes(targets), None if kin is None else _boxes(kin), [_box(o) for o in unsure]


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((FOLDER / name).read_text("utf-8").splitlines()))


def _some(chance: random.Random, items: list[Any], count: int) -> list[Any]:
    return chance.sample(items, min(count, len(items)))


def _boxes(annotations: list[Any]) -> list[Box]:
    return [_box(one) for one in annotations if not one["iscrowd"]]


def _box(annotation: dict[str, Any]) -> Box:
    x, y, width, height = annotation["bbox"]
    return Box(x, y, x + width, y + height)
