"""The layout of MeViS and ReVOS: expressions name records of RLE masks, one for each frame."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from orvos_core.config.base import validate
from orvos_core.datasets import rle
from orvos_core.datasets.base import Dataset, Video
from orvos_core.datasets.files import image_shape, read_json, require_files, verified_shape
from orvos_core.datasets.refer import IMAGES_FOLDER, image_path
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Mask

MASKS_FILE = "mask_dict.json"
_NO_TARGET = "no target"
_REVOS_TYPES = {0: "referring", 1: "reasoning", 2: _NO_TARGET}


class _AnnotationIds(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    anno_id: list[str]
    type_id: int = -1


class _Targets(BaseModel):
    expressions: dict[str, _AnnotationIds]


class _Meta(BaseModel):
    videos: dict[str, _Targets]


class MevisDataset(Dataset):
    def __init__(self, root: Path, videos: dict[str, Video], meta: Path, content: Any) -> None:
        self.root, self.videos = root, videos
        self._targets = validate(meta, _Meta, content).videos
        self._file = root / MASKS_FILE
        # Some copies of ReVOS keep the video folders beside the meta file.
        self._flat = not (root / IMAGES_FOLDER).is_dir() and (root / next(iter(videos))).is_dir()
        records = validate(self._file, dict[str, list[Any]], read_json(self._file))
        self._records = {}
        for name, video in videos.items():
            require_files(self.image_file(name, frame) for frame in video.frames)
            for key, target in self._targets[name].expressions.items():
                expression = video.expressions[key]
                if "category" not in expression.model_fields_set:
                    untyped = expression.category if target.anno_id else _NO_TARGET
                    expression.category = _REVOS_TYPES.get(target.type_id, untyped)
            for record in self._records_of(name):
                if record not in records:
                    raise OrvosError(f"{self._file} has no anno_id {record}, which {name} names")
                if len(records[record]) != len(video.frames):
                    raise OrvosError(
                        f"{self._file}: anno_id {record} has {len(records[record])} masks, "
                        f"but {name} has {len(video.frames)} frames"
                    )
                self._records[record] = records[record]

    def image_file(self, video: str, frame: str) -> Path:
        path = image_path(self.root, video, frame)
        return self.root / video / path.name if self._flat else path

    def truth(self, video: str, expression_id: str, frame: str) -> Mask:
        index = self.videos[video].frames.index(frame)
        mask = np.zeros(image_shape(self.image_file(video, frame)), bool)
        for record in self._targets[video].expressions[expression_id].anno_id:
            if encoded := self._records[record][index]:
                mask |= rle.decode(encoded, mask.shape, self._where(record, video, frame))
        return mask

    def check(self, video: str) -> None:
        records = self._records_of(video)
        for index, frame in enumerate(self.videos[video].frames):
            shape = verified_shape(self.image_file(video, frame))
            for record in records:
                if encoded := self._records[record][index]:
                    rle.checked_runs(encoded, shape, self._where(record, video, frame))

    def _records_of(self, video: str) -> list[str]:
        targets = self._targets[video].expressions.values()
        return sorted({record for target in targets for record in target.anno_id})

    def _where(self, record: str, video: str, frame: str) -> str:
        return f"{self._file}: anno_id {record} at {video}/{frame}"
