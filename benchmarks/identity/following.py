"""What a camera lists as it watches each clip. It is run on this checkout and on an earlier one.

python following.py OUT.json CACHE CLIP... [--boxes] [--no-depth]
"""

import json
import runpy
from functools import partial
from pathlib import Path

import typer

from orvos_core import Depth, Intrinsics, Segmenter
from orvos_core.perception.observation import Observation

READER = Path(__file__).parents[2] / "orvos_core/datasets/tracked.py"
"""This checkout's, as an earlier one has none."""


def watched(segmenter, clip, with_depth, with_boxes):
    """For each scored frame, the id and box of what is listed, and the detectors' own boxes."""
    camera, listed, detected = segmenter.stream().new_camera(), [], []
    for index, record in enumerate(clip.frames):
        observe = partial(camera.observe, clip.rgb(index), record["stamp_s"])
        if with_depth and clip.intrinsics:
            depth = Depth(clip.depth_m(index), Intrinsics(*clip.intrinsics))
            frame = observe(depth, pose=record["pose"])
        else:
            frame = observe()
        if index not in clip.scored:
            continue
        listed.append([(one.id, *one.box) for one in camera.objects if one.in_view])
        if with_boxes:
            seen = segmenter.models.detect(frame, lambda: None)
            detected.append([(seen.detection(box).objectness, *box) for box in seen.proposals])
    return {"listed": listed, "detected": detected}


def main(out: Path, cache: Path, clips: list[Path], boxes: bool = False, depth: bool = True):
    segmenter, read = Segmenter.load("cpu", cache=cache), runpy.run_path(READER)["TrackedClip"]
    Observation.embedding = lambda *_: None  # A camera makes these ahead, for queries alone.
    found = {one.name: watched(segmenter, read(one), depth, boxes) for one in clips}
    out.write_text(json.dumps(found, default=float))


if __name__ == "__main__":
    typer.run(main)
