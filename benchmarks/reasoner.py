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

from orvos_core import Camera, Segmenter
from orvos_core.reasoners import Context
from orvos_core.tracking.scene import SceneTracker
from orvos_core.video.images import read_rgb
from orvos_core.video.sources import open_footage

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
    """Seconds for the scene's update and the answer, with fresh noise on every frame."""
    noise, stamps, ids = np.random.default_rng(0), itertools.count(), itertools.count(1)

    def new_view():
        return Camera(), SceneTracker(reasoner.detect, reasoner.config, ids)

    def decide(frame, tracker, state):
        reasoner.decide(frame, state, lambda: None, Context(tracker.update(frame)))

    def answer(camera, tracker, state):
        noisy = (rgb + noise.normal(0, SENSOR_NOISE, rgb.shape)).clip(0, 255).astype(np.uint8)
        return timed(decide, camera.observe(noisy, next(stamps)), tracker, state)

    view, state = new_view(), reasoner.start(f"the {names[0]}", ids)
    return {
        "vlm pass": timed(reasoner.models.verifier.look, rgb),
        "first": answer(*view, state),
        "again": answer(*view, state),
        "same kind": answer(*view, reasoner.start(f"the largest {names[0]}", ids)),
        "other kind": answer(*view, reasoner.start(f"the {names[1]}", ids)),
        "other kind, new scene": answer(*new_view(), reasoner.start(f"the {names[1]}", ids)),
    }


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
    rows = [answers(segmenter.models.reasoner, *photo) for photo in crowded_photos(data / "coco")]
    print({case: round(median(row[case] for row in rows), 3) for case in rows[0]})
    passes = [row["first"] / median(r["vlm pass"] for r in rows) for row in rows]

    footage = open_footage(str(data / "clips/bottle-detection.mp4"), 10)
    frames = list(itertools.islice(footage.frames, 40))
    together, present = play(segmenter, frames, FOUR)
    alone = [play(segmenter, frames, [query])[0] for query in FOUR]
    figures = {
        "photos": len(rows),
        "first_answer_in_vlm_passes": median(passes),
        "slowest_first_answer_in_vlm_passes": max(passes),
        "known_scene_speedup": median(row["first"] / row["again"] for row in rows),
        "same_kind_speedup": median(row["first"] / row["same kind"] for row in rows),
        "other_kind_speedup": median(r["other kind, new scene"] / r["other kind"] for r in rows),
        "four_queries_over_one": together / np.mean(alone),
        "four_queries_present": present,
    }
    print(json.dumps({name: round(float(value), 2) for name, value in figures.items()}))


if __name__ == "__main__":
    typer.run(main)
