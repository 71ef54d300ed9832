"""The Refer-YouTube-VOS layout, with a mask file per expression or one palette file per frame."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from orvos_core.datasets.base import Dataset, NestedName, Video
from orvos_core.datasets.files import image_shape, require_shape
from orvos_core.errors import OrvosError
from orvos_core.geometry import Mask
from orvos_core.media.images import read_labels

META_FILE = "meta_expressions.json"
IMAGES_FOLDER = "JPEGImages"
MASKS_FOLDER = "Annotations"
MODEL_LABELLED = "model-labelled"
LABELS_VERSION = 1


def image_path(root: Path, video: str, frame: str) -> Path:
    return root / IMAGES_FOLDER / video / f"{frame}.jpg"


def mask_path(root: Path, video: str, expression: str, frame: str) -> Path:
    """Where one expression's mask lies, in a dataset or among predictions."""
    return root / MASKS_FOLDER / video / expression / f"{frame}.png"


class Meta(BaseModel):
    videos: dict[NestedName, Video] = Field(min_length=1)


def is_model_labelled(meta: Path, content: Any) -> bool:
    if not isinstance(content, dict) or content.get("labels") != MODEL_LABELLED:
        return False
    if (version := content.get("version")) != LABELS_VERSION:
        raise OrvosError(
            f"{meta} is a {MODEL_LABELLED} set of version {version!r}; "
            f"this release reads version {LABELS_VERSION}"
        )
    return True


class ReferDataset(Dataset):
    def __init__(self, root: Path, videos: dict[str, Video], model_labelled: bool = False) -> None:
        self.root, self.videos, self.model_labelled = root, videos, model_labelled
        for name, video in videos.items():
            for frame in video.frames:
                masks = () if model_labelled else self._truth_files(name, frame)
                for path in (self.image_file(name, frame), *masks):
                    if not path.is_file():
                        raise OrvosError(f"{path} is named in {META_FILE} but is missing")

    def image_file(self, video: str, frame: str) -> Path:
        return image_path(self.root, video, frame)

    def truth(self, video: str, expression_id: str, frame: str) -> Mask | None:
        path, object_ids = self._truth_file(video, expression_id, frame)
        if self.model_labelled and not path.exists():
            return None
        labels = read_labels(path)
        return labels > 0 if object_ids is None else np.isin(labels, object_ids)

    def check(self, video: str) -> None:
        for frame in self.videos[video].frames:
            image = self.image_file(video, frame)
            shape = image_shape(image, verify=True)
            for path in self._truth_files(video, frame):
                if not self.model_labelled or path.exists():
                    require_shape(path, read_labels(path).shape, image, shape)

    def _truth_files(self, video: str, frame: str) -> list[Path]:
        keys = self.videos[video].expressions
        return sorted({self._truth_file(video, key, frame)[0] for key in keys})

    def _truth_file(
        self, video: str, expression: str, frame: str
    ) -> tuple[Path, int | list[int] | None]:
        own = mask_path(self.root, video, expression, frame)
        object_ids = self.videos[video].expressions[expression].obj_id
        if object_ids is None or own.parent.is_dir():
            return own, None
        return own.parent.parent / own.name, object_ids
