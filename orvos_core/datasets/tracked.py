"""A clip with true tracks, as a folder. It imports nothing of the project, so any release reads it.

clip.json          version, kinds, intrinsics, the things' names, and each frame's record
rgb/00000.jpg
depth/00000.png    millimetres, if the clip has intrinsics
ids/00000.png      each thing's number, counted from 1; 0 for the background; or one of `PROPS`
"""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

VERSION = 1
PROPS = SCREEN, GRIPPER, ARM = 253, 254, 255
"""They may be listed, and their ids are not scored."""
SCORED_PERIOD_S = 0.25
"""That of the scene's updates."""
_SUFFIXES = {"rgb": ".jpg", "depth": ".png", "ids": ".png"}
Array = NDArray[Any]


def write_frame(folder: Path, index: int, rgb: Array, ids: Array, depth_m: Array | None) -> None:
    images = {"rgb": rgb[..., ::-1], "ids": ids}
    if depth_m is not None:
        images["depth"] = np.where(depth_m < 65, depth_m * 1000, 0).round().astype(np.uint16)
    for kind, image in images.items():
        (folder / kind).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(_image_path(folder, kind, index), image)


def write_index(folder: Path, **fields: object) -> None:
    """Last, so that a folder with an index is whole."""
    (folder / "clip.json").write_text(json.dumps({"version": VERSION, **fields}))


class TrackedClip:
    def __init__(self, folder: Path) -> None:
        self.folder, index = folder, json.loads((folder / "clip.json").read_text())
        if index["version"] != VERSION:
            raise ValueError(f"{folder} is of version {index['version']}, not {VERSION}")
        self.kinds, self.names = index["kinds"], index["names"]
        self.intrinsics, self.frames = index["intrinsics"], index["frames"]
        ticks = [(frame["stamp_s"] + 1e-6) // SCORED_PERIOD_S for frame in self.frames]
        self.scored: list[int] = np.unique(ticks, return_index=True)[1].tolist()

    def rgb(self, index: int) -> Array:
        return cv2.cvtColor(self._read("rgb", index), cv2.COLOR_BGR2RGB)

    def depth_m(self, index: int) -> Array:
        return self._read("depth", index).astype(np.float32) / 1000

    def ids(self, index: int) -> Array:
        return self._read("ids", index)

    def _read(self, kind: str, index: int) -> Array:
        return np.asarray(cv2.imread(_image_path(self.folder, kind, index), cv2.IMREAD_UNCHANGED))


def clips_in(folder: Path) -> list[TrackedClip]:
    return [TrackedClip(path.parent) for path in sorted(folder.glob("*/clip.json"))]


def _image_path(folder: Path, kind: str, index: int) -> str:
    return str(folder / kind / f"{index:05}{_SUFFIXES[kind]}")
