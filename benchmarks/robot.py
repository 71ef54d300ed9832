"""Thirty questions that a manipulation user might ask of the first frame of robot footage.

    python benchmarks/robot.py ROBOT_FOLDER SHEET.png [MODEL]

robot_queries.csv is model-labelled. It gives a point on each referent, as shares of the image's
width and height, or none where nothing matches. An answer is right if it is one instance whose box
holds the point, or ABSENT where there is none. Look at the sheet too: it shows the masks.
"""

import csv
import json
import sys
from pathlib import Path

import cv2

from orvos_core import Result, Segmenter, State
from orvos_core.video.overlay import draw
from orvos_core.video.pictures import tiled
from orvos_core.video.sources import open_footage

TILE = (400, 280)


def is_right(result: Result, row: dict[str, str]) -> bool:
    if not row["x"]:
        return result.state is State.ABSENT
    x, y = float(row["x"]) * result.shape[1], float(row["y"]) * result.shape[0]
    return [b.x0 <= x <= b.x1 and b.y0 <= y <= b.y1 for b in (i.box for i in result.instances)] == [
        True
    ]


def main(folder: str, sheet: str, model: str = "cpu") -> None:
    segmenter = Segmenter.load(model)
    rows = list(
        csv.DictReader(Path(__file__).with_name("robot_queries.csv").read_text().splitlines())
    )
    tiles, wrong = [], []
    for row in rows:
        rgb, _ = next(open_footage(str(Path(folder) / row["source"])).frames)
        result = segmenter.stream(row["query"]).step(rgb, 0)
        tiles.append(cv2.resize(draw(rgb, [result]), TILE))
        if not is_right(result, row):
            wrong.append(f"{row['source']}: {row['query']} ({result.state})")
    cv2.imwrite(sheet, tiled(tiles, 5)[..., ::-1])
    print(json.dumps({"queries": len(rows), "right": len(rows) - len(wrong), "wrong": wrong}))


if __name__ == "__main__":
    main(*sys.argv[1:])
