"""What `select`'s answers cost: on a new scene, on a known one, and for four queries.

python -m benchmarks.reasoner DATA_FOLDER
"""

import itertools
import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np
import typer

from orvos_core import Segmenter
from orvos_core.camera import Camera
from orvos_core.media.images import read_rgb
from orvos_core.media.sources import open_footage

OBJECTS = range(8, 11)
SENSOR_NOISE = 2
FOUR = ["the leftmost bottle", "the rightmost bottle", "the middle bottle", "the blue cap"]


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def crowded_photos(coco):
    """Each with the names of its two largest kinds of thing."""
    records = json.loads(next(coco.rglob("instances_val2017.json")).read_text())
    names = {category["id"]: category["name"] for category in records["categories"]}
    objects = defaultdict(list)
    for record in sorted(records["annotations"], key=lambda record: -record["area"]):
        objects[record["image_id"]].append(names[record["category_id"]])
    for image in records["images"]:
        kinds = list(dict.fromkeys(objects[image["id"]]))
        if len(objects[image["id"]]) in OBJECTS and len(kinds) > 1:
            yield read_rgb(coco / "val2017" / image["file_name"]), kinds[:2]


def answers(reasoner, rgb, names):
    """Seconds, with fresh noise on every frame."""
    camera, noise = Camera(), np.random.default_rng(0)
    first, other = (reasoner.start(f"the {name}") for name in names)
    seconds = {"judge pass": timed(reasoner.eyes.judge.encode, rgb)}
    turns = {"new scene": first, "known scene": first, "new query": other}
    for stamp_s, (case, state) in enumerate(turns.items()):
        noisy = (rgb + noise.normal(0, SENSOR_NOISE, rgb.shape)).clip(0, 255).astype(np.uint8)
        seconds[case] = timed(reasoner.decide, camera.observe(noisy, stamp_s), state, lambda: None)
    return seconds


def play(segmenter, frames, queries):
    streams = [segmenter.stream(query) for query in queries]
    camera, present = streams[0].new_camera(), []
    began = time.perf_counter()
    for stamped in frames:
        frame = camera.observe(*stamped)
        present += [stream.process(frame).present for stream in streams]
    return time.perf_counter() - began, np.mean(present)


def main(data: Path) -> None:
    segmenter = Segmenter.load("cpu")
    rows = [answers(segmenter.parts.reasoner, *photo) for photo in crowded_photos(data / "coco")]
    print({case: round(median(row[case] for row in rows), 3) for case in rows[0]})
    passes = [row["new scene"] / median(r["judge pass"] for r in rows) for row in rows]

    footage = open_footage(str(data / "clips/bottle-detection.mp4"), 10)
    frames = list(itertools.islice(footage.frames, 40))
    together, present = play(segmenter, frames, FOUR)
    alone = [play(segmenter, frames, [query])[0] for query in FOUR]
    figures = {
        "photos": len(rows),
        "first_answer_in_judge_passes": median(passes),
        "slowest_first_answer_in_judge_passes": max(passes),
        "known_scene_speedup": median(row["new scene"] / row["known scene"] for row in rows),
        "new_query_speedup": median(row["new scene"] / row["new query"] for row in rows),
        "four_queries_over_one": together / np.mean(alone),
        "four_queries_present": present,
    }
    print(json.dumps({name: round(float(value), 2) for name, value in figures.items()}))


if __name__ == "__main__":
    typer.run(main)
