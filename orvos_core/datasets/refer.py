"""The Refer-YouTube-VOS layout, with a mask file per expression or one palette file per frame."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from orvos_core.datasets.base import Dataset, NestedName, Video
from orvos_core.datasets.files import require_files, require_shape, verified_shape
from orvos_core.datasets.masks import Labels, read_mask, read_objects
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Mask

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
            require_files(self.image_file(name, frame) for frame in video.frames)
            if not model_labelled:
                for folder in self._sources(name):
                    require_files(folder / f"{frame}.png" for frame in video.frames)

    def image_file(self, video: str, frame: str) -> Path:
        return image_path(self.root, video, frame)

    def truth(self, video: str, expression_id: str, frame: str) -> Mask | None:
        folder, object_ids = self._source(video, expression_id)
        if (labels := self._labels(folder / f"{frame}.png", object_ids)) is None:
            return None
        return labels.astype(bool) if object_ids is None else np.isin(labels, object_ids)

    def check(self, video: str) -> None:
        sources = self._sources(video)
        # Ref-DAVIS17 names a few objects that never appear, so one that does is enough.
        unmatched = {folder for folder, object_ids in sources.items() if object_ids}
        drawn = set()
        for frame in self.videos[video].frames:
            image = self.image_file(video, frame)
            shape = verified_shape(image)
            for folder, object_ids in sources.items():
                path = folder / f"{frame}.png"
                if (labels := self._labels(path, list(object_ids) or None)) is None:
                    continue
                require_shape(path, labels.shape, image, shape)
                if folder in unmatched and labels.any():
                    drawn.add(folder)
                    if np.isin(labels, list(object_ids)).any():
                        unmatched.remove(folder)
        for folder in unmatched & drawn:
            raise OrvosError(
                f"the masks in {folder} hold objects, but none with obj_id "
                + " or ".join(map(str, sorted(sources[folder])))
            )

    def _labels(self, path: Path, object_ids: list[int] | None) -> Labels | Mask | None:
        if self.model_labelled and not path.exists():
            return None
        return read_mask(path) if object_ids is None else read_objects(path, object_ids)

    def _sources(self, video: str) -> dict[Path, set[int]]:
        """Each folder of the video's masks, with the palette indices that are read from it."""
        sources: dict[Path, set[int]] = {}
        for key in self.videos[video].expressions:
            folder, object_ids = self._source(video, key)
            sources.setdefault(folder, set()).update(object_ids or ())
        return sources

    def _source(self, video: str, expression_id: str) -> tuple[Path, list[int] | None]:
        palette = self._masks_folder(video)
        object_ids = self.videos[video].expressions[expression_id].obj_id
        if object_ids is None or (palette / expression_id).is_dir():
            return palette / expression_id, None
        return palette, object_ids if isinstance(object_ids, list) else [object_ids]

    def _masks_folder(self, video: str) -> Path:
        return self.root / MASKS_FOLDER / video
