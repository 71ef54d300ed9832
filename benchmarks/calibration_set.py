"""Boxes and descriptions from COCO train2017, each pair known to match or not.

Names are COCO's classes. The riddles in riddles.csv, and the descriptions of single objects in
judge_phrases.csv, are model-labelled.
"""

import csv
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from orvos_core.camera import Camera, Frame
from orvos_core.config.select import SelectConfig
from orvos_core.geometry import Box
from orvos_core.media.images import read_rgb
from orvos_core.reasoners.select.clues import Clues
from orvos_core.reasoners.select.language.nouns import COLOURS, Phrase, indefinite
from orvos_core.reasoners.select.language.parsing import parse
from orvos_core.reasoners.select.naming import Name
from orvos_core.reasoners.select.perception.eyes import Eyes
from orvos_core.reasoners.select.scene import Scene

CONFIG = SelectConfig()
RIGHT_IOU, WRONG_IOU = 0.5, 0.3
PART_SHARE = 0.8


class Example(NamedTuple):
    kind: str
    image_id: int
    clues: Clues
    matches: bool


def examples(coco: Path, eyes: Eyes) -> Iterator[Example]:
    records = json.loads((coco / "annotations/instances_train2017.json").read_bytes())
    classes = {c["id"]: c for c in records["categories"]}
    riddles = {row["riddle"]: row["answers"].split("|") for row in _rows("riddles.csv")}
    phrases = {int(row.pop("annotation_id")): row for row in _rows("judge_phrases.csv")}
    by_image = defaultdict(list)
    for annotation in records["annotations"]:
        by_image[annotation["image_id"]].append(
            annotation | classes[annotation["category_id"]] | {"id": annotation["id"]}
        )
    for image in records["images"]:
        chance, objects = random.Random(image["id"]), by_image[image["id"]]
        frame = Camera().observe(read_rgb(coco / "train2017" / image["file_name"]), 0)
        shown, families = ({o[key] for o in objects} for key in ("name", "supercategory"))
        absent = [c for c in classes.values() if c["name"] not in shown]
        names = [
            *_some(chance, sorted(shown), 3),
            *_some(chance, [c["name"] for c in absent if c["supercategory"] in families], 2),
            chance.choice(absent)["name"],
        ]
        asked = {indefinite(name): [name] for name in names}
        for answered in (True, False):
            fitting = [r for r, answers in riddles.items() if bool(shown & {*answers}) == answered]
            asked |= {parse(r).description: riddles[r] for r in _some(chance, fitting, 2)}
        for description, answers in asked.items():
            right = [o for o in objects if o["name"] in answers]
            yield from _of_names(eyes, frame, image["id"], Phrase.of(description), right)
        for thing in objects:
            for phrase, matches in _traits(phrases.get(thing["id"], {}), chance):
                clues = Clues(eyes, frame, _box(thing), phrase, Name.of(phrase, eyes.judge))
                yield Example("traits", image["id"], clues, matches)


def _of_names(
    eyes: Eyes, frame: Frame, image_id: int, phrase: Phrase, right: list[dict[str, Any]]
) -> Iterator[Example]:
    """The boxes that the reasoner would try first.

    Those that half fit are left out, as are parts of a right one, which give way to the whole.
    """
    name, scene = Name.of(phrase, eyes.judge), Scene.of(eyes, frame)
    boxes = scene.proposals(name, CONFIG.min_objectness)
    boxes.sort(key=lambda box: -scene.found(box, name) - 2 * scene.detected(box, name))
    for box in boxes[: CONFIG.max_candidates]:
        overlap = max((box.iou(_box(o)) for o in right if not o["iscrowd"]), default=0)
        in_crowd = any(o["iscrowd"] and box.intersect(_box(o)).area for o in right)
        is_part = any(box.share_inside(_box(o)) >= PART_SHARE for o in right)
        if overlap >= RIGHT_IOU or (overlap < WRONG_IOU and not in_crowd and not is_part):
            kind = "riddle" if name.is_riddle else "name"
            yield Example(
                kind, image_id, Clues(eyes, frame, box, phrase, name), overlap >= RIGHT_IOU
            )


def _traits(row: dict[str, str], chance: random.Random) -> Iterator[tuple[Phrase, bool]]:
    for column, text in row.items():
        if not text or column.startswith("knowledge") or (query := parse(text)).relation:
            continue
        phrase, matches = Phrase.of(query.description), column.endswith("true")
        yield phrase, matches
        if matches and phrase.colours:
            other = chance.choice(
                [c for c in ("red", "yellow", "green", "blue", "purple") if c not in text]
            )
            swapped = re.sub(
                "|".join(COLOURS), other, " ".join(phrase.words + phrase.rest), count=1
            )
            yield Phrase.of(swapped), False


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(Path(__file__).with_name(name).read_text().splitlines()))


def _some(chance: random.Random, items: list[str], count: int) -> list[str]:
    return chance.sample(items, min(count, len(items)))


def _box(annotation: dict[str, Any]) -> Box:
    x, y, width, height = annotation["bbox"]
    return Box(x, y, x + width, y + height)
