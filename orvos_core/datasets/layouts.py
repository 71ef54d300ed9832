"""Finds the file that lists a set's videos, and tells the layouts apart."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from orvos_core.config.base import validate
from orvos_core.datasets.base import Dataset, Video, choose
from orvos_core.datasets.coco import CocoDataset
from orvos_core.datasets.davis import DAVIS_FPS, DavisDataset
from orvos_core.datasets.files import read_json
from orvos_core.datasets.mevis import MASKS_FILE, MevisDataset
from orvos_core.datasets.refer import (
    IMAGES_FOLDER,
    MASKS_FOLDER,
    META_FILE,
    Meta,
    ReferDataset,
    is_model_labelled,
)
from orvos_core.types.errors import OrvosError

_SPLITS_FOLDER = "meta_expressions"
# The first pattern that matches wins: a converted DAVIS folder also holds the original.
_INDEX_PATTERNS = (
    META_FILE,
    f"{_SPLITS_FOLDER}/*/{META_FILE}",
    "meta_expressions_*.json",
    f"*/{META_FILE}",
    "annotations/instances*.json",
    "instances*.json",
    "ImageSets/2017/*.txt",
    "DAVIS/ImageSets/2017/*.txt",
)


def open_dataset(path: Path, only: Sequence[str] = ()) -> Dataset:
    """The set at a folder or its index file, with all its videos or `only` those named."""
    index = path if path.is_file() else _find_index(path)
    if index.suffix == ".txt":
        return DavisDataset(index, only)
    content = read_json(index)
    if isinstance(content, dict) and "images" in content and "videos" not in content:
        return CocoDataset(index, content, only)
    return _open_expressions(index, content, only)


def _find_index(folder: Path) -> Path:
    if not folder.is_dir():
        raise OrvosError(f"no such file or folder: {folder}")
    split = folder.absolute()
    apart = split.parent / _SPLITS_FOLDER / split.name / META_FILE
    if apart.is_file() and not (folder / META_FILE).is_file():
        return apart
    for pattern in _INDEX_PATTERNS:
        if len(found := sorted(folder.glob(pattern))) > 1:
            choices = ", ".join(map(str, found))
            raise OrvosError(f"{folder} holds several splits or sets; pass one of {choices}")
        if found:
            return found[0]
    raise OrvosError(f"{folder} is not a dataset: it has no {META_FILE} or COCO instances file")


def _open_expressions(meta: Path, content: Any, only: Sequence[str]) -> Dataset:
    model_labelled = is_model_labelled(meta, content)
    root, videos = meta.parent, validate(meta, Meta, content).videos
    split = root.absolute()
    if split.parent.name == _SPLITS_FOLDER and not (root / IMAGES_FOLDER).is_dir():
        root, videos = split.parent.parent / split.name, _of_split(split, videos)
    videos = choose(meta, videos, only)
    if model_labelled:
        return ReferDataset(root, videos, model_labelled=True)
    if (root / MASKS_FILE).is_file() and _names_records(content):
        return MevisDataset(root, videos, meta, content)
    if not root.is_dir():
        raise OrvosError(f"the frames of {meta} belong in {root}, which is missing")
    if not (root / MASKS_FOLDER).is_dir():
        raise OrvosError(
            f"{root} has no masks: neither {MASKS_FOLDER} nor a {MASKS_FILE} that its expressions "
            "name. A split that is published without masks cannot be scored or trained on"
        )
    return ReferDataset(root, videos)


def _names_records(content: Any) -> bool:
    videos = content["videos"].values()
    return any("anno_id" in e for video in videos for e in video["expressions"].values())


def _of_split(split: Path, videos: dict[str, Video]) -> dict[str, Video]:
    """Refer-YouTube-VOS lists its test videos under `valid` too. Ref-DAVIS17 gives no rate."""
    test = split.with_name("test") / META_FILE
    if split.name == "valid" and test.is_file():
        own = videos.keys() - validate(test, Meta, read_json(test)).videos.keys()
        videos = {name: video for name, video in videos.items() if name in own} or videos
    for video in videos.values():
        if "fps" not in video.model_fields_set and video.frames[:2] == ["00000", "00001"]:
            video.fps = DAVIS_FPS
    return videos
