"""Poses of the objects that robot_queries.csv names in the RGB-D stills.

    python -m benchmarks.depth ROBOT_FOLDER SHEET.png

The stills have no true poses. So it reports each pose's height above the table, and how far it
moves when the mask spills onto the background or the depth has more holes. The sheet shows each
mask, and beside it the scene from above with the target's cloud in green and its pose in red.
"""

import csv
import json
import math
from pathlib import Path

import cv2
import numpy as np
import typer

from orvos_core import Segmenter
from orvos_core.perception.positions import surface_of
from orvos_core.video.depth import Depth, Intrinsics
from orvos_core.video.images import read_rgb
from orvos_core.video.overlay import draw
from orvos_core.video.pictures import tiled

SPILL_PX, HOLE_SHARE = 5, 0.3
TABLE_REACH_M = 0.35
TILE, PX_PER_M = (320, 240), 400


def scene_points(depth):
    v, u = np.nonzero(depth.metres)
    z, (fx, fy, cx, cy) = depth.metres[v, u], depth.intrinsics
    return np.column_stack([(u - cx) / fx * z, (v - cy) / fy * z, z])


def table_frame(points, rng):
    """Origin and axes (right, ahead, up) of the plane that most points lie on."""
    sample = rng.choice(points, 5000)
    trios = rng.choice(sample, (500, 3))
    normals = np.cross(trios[:, 1] - trios[:, 0], trios[:, 2] - trios[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    on_plane = abs(np.einsum("tpk,tk->tp", sample - trios[:, :1], normals)) < 0.005
    best = (on_plane.sum(axis=1) * normals.any(axis=1)).argmax()
    origin = trios[best, 0]
    up = normals[best] * -np.sign(normals[best] @ origin)
    ahead = np.cross(up, [1, 0, 0])
    ahead /= np.linalg.norm(ahead)
    return origin, np.array([np.cross(ahead, up), ahead, up])


def from_above(points, surface, axes):
    def pixels(cloud):
        flat = (cloud - surface.position) @ axes[:2].T * [PX_PER_M, -PX_PER_M] + np.divide(TILE, 2)
        return tuple(flat[((flat >= 0) & (flat < TILE)).all(axis=1)].astype(int).T[::-1])

    picture = np.zeros((*TILE[::-1], 3), np.uint8)
    picture[pixels(points)], picture[pixels(surface.points)] = 110, (0, 230, 0)
    return cv2.circle(picture, (TILE[0] // 2, TILE[1] // 2), 3, (255, 0, 0), cv2.FILLED)


def shifts_mm(instance, depth, rng):
    spilt = cv2.dilate(instance.mask.view(np.uint8), np.ones((2 * SPILL_PX + 1,) * 2, np.uint8))
    holes = cv2.resize(rng.random((60, 80)), depth.metres.shape[::-1], interpolation=0) < HOLE_SHARE
    holed = Depth(np.where(holes, 0, depth.metres), depth.intrinsics)
    surfaces = surface_of(spilt > 0, depth), surface_of(instance.mask, holed)
    return [1000 * math.dist(s.position, instance.position) if s else math.inf for s in surfaces]


def main(folder: Path, sheet: Path, model: str = "cpu") -> None:
    lens = json.loads((folder / "rgbd/camera_params.json").read_text())
    intrinsics = Intrinsics(*(lens[name] for name in ("fx", "fy", "x_offset", "y_offset")))
    rows = csv.DictReader(Path(__file__).with_name("robot_queries.csv").read_text().splitlines())
    rows = [row for row in rows if row["source"].startswith("rgbd") and row["x"]]
    segmenter, rng, tiles, figures = Segmenter.load(model), np.random.default_rng(0), [], []
    for row in rows:
        rgb = read_rgb(folder / row["source"])
        millimetres = cv2.imread(str(folder / row["source"].replace("color", "depth")), -1)
        depth = Depth(millimetres / 1000, intrinsics)
        result = segmenter.stream(row["query"]).step(rgb, 0, depth)
        if not (result.present and (best := result.instances[0]).surface):
            print(f"{row['query']}: {result.state}, no pose")
            continue
        points = scene_points(depth)
        nearby = np.linalg.norm(points - best.surface.position, axis=1) < TABLE_REACH_M
        origin, axes = table_frame(points[nearby], rng)
        figures.append([1000 * (best.position - origin) @ axes[2], *shifts_mm(best, depth, rng)])
        print(f"{row['query']}: extent {np.round(best.extent, 2)} m, {np.round(figures[-1])} mm")
        tiles += [cv2.resize(draw(rgb, [result]), TILE), from_above(points, best.surface, axes)]
    cv2.imwrite(str(sheet), tiled(tiles, 6)[..., ::-1])
    spread = np.percentile(figures, [0, 50, 100], axis=0, method="nearest").T.round(1).tolist()
    names = "above_table_mm", "moved_by_spill_mm", "moved_by_holes_mm"
    report = {"queries": len(rows), "poses": len(figures)} | dict(zip(names, spread, strict=True))
    print(json.dumps(report))


if __name__ == "__main__":
    typer.run(main)
