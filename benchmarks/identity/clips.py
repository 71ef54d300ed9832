"""A clip with true tracks, as a folder. It imports nothing of the project, so any release reads it.

clip.json          version, kinds, intrinsics, the things' names, and each frame's record
rgb/00000.jpg
depth/00000.png    millimetres
ids/00000.png      each thing's number, counted from 1; 0 for the background; or `UNSCORED`
"""

import json
from pathlib import Path

import cv2
import numpy as np

VERSION = 1
UNSCORED = 255
"""The robot and the screen: they may be listed, and their ids do not count."""
SCORED_PERIOD_S = 0.25
"""That of the scene's updates."""
SUFFIXES = {"rgb": ".jpg", "depth": ".png", "ids": ".png"}


def image_path(folder, kind, index):
    return (folder / kind / f"{index:05}").with_suffix(SUFFIXES[kind])


def write_frame(folder, index, rgb, depth_m, ids):
    millimetres = np.where(depth_m < 65, depth_m * 1000, 0).round().astype(np.uint16)
    for kind, image in {"rgb": rgb[..., ::-1], "depth": millimetres, "ids": ids}.items():
        (folder / kind).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(image_path(folder, kind, index)), image)


def write_index(folder, **fields):
    """Last, so that a folder with an index is whole."""
    (folder / "clip.json").write_text(json.dumps({"version": VERSION, **fields}))


class Clip:
    def __init__(self, folder: Path):
        self.folder, index = folder, json.loads((folder / "clip.json").read_text())
        if index["version"] != VERSION:
            raise ValueError(f"{folder} is of version {index['version']}, not {VERSION}")
        self.kinds, self.names = index["kinds"], index["names"]
        self.intrinsics, self.frames = index["intrinsics"], index["frames"]
        ticks = [(frame["stamp_s"] + 1e-6) // SCORED_PERIOD_S for frame in self.frames]
        self.scored = np.unique(ticks, return_index=True)[1].tolist()

    def rgb(self, index):
        return cv2.cvtColor(self._read("rgb", index), cv2.COLOR_BGR2RGB)

    def depth_m(self, index):
        return self._read("depth", index).astype(np.float32) / 1000

    def ids(self, index):
        return self._read("ids", index)

    def _read(self, kind, index):
        return cv2.imread(str(image_path(self.folder, kind, index)), cv2.IMREAD_UNCHANGED)


def clips_in(folder):
    return [Clip(path.parent) for path in sorted(folder.glob("*/clip.json"))]
