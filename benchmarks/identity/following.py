"""What a camera lists as it watches each clip. It is run on this checkout and on an earlier one.

python following.py CLIPS_FOLDER OUT.json CACHE [--boxes] [--no-depth]
"""

import json
from pathlib import Path

import typer
from clips import clips_in  # Beside this file, and not the other checkout's.

from orvos_core import Depth, Intrinsics, Segmenter


def watched(segmenter, clip, with_depth, with_boxes):
    """For each scored frame, the id and box of what is listed, and the detectors' own boxes."""
    camera, intrinsics = segmenter.stream().new_camera(), Intrinsics(*clip.intrinsics)
    listed, detected = [], []
    for index, record in enumerate(clip.frames):
        spatial = {"depth": Depth(clip.depth_m(index), intrinsics), "pose": record["pose"]}
        frame = camera.observe(clip.rgb(index), record["stamp_s"], **spatial if with_depth else {})
        if index not in clip.scored:
            continue
        listed.append([(one.id, *one.box) for one in camera.objects if one.in_view])
        if with_boxes:
            seen = segmenter.models.detect(frame, lambda: None)
            detected.append([(seen.detection(box).objectness, *box) for box in seen.proposals])
    return {"listed": listed, "detected": detected}


def main(folder: Path, out: Path, cache: Path, boxes: bool = False, depth: bool = True) -> None:
    segmenter = Segmenter.load("cpu", cache=cache)
    found = {clip.folder.name: watched(segmenter, clip, depth, boxes) for clip in clips_in(folder)}
    out.write_text(json.dumps(found, default=float))


if __name__ == "__main__":
    typer.run(main)
