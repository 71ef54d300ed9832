"""The Refer-YouTube-VOS layout, with a mask file per expression or one palette file per frame."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from orvos_core.config import clean_query, explain
from orvos_core.errors import OrvosError
from orvos_core.geometry import Mask
from orvos_core.media.images import read_labels

META_FILE = "meta_expressions.json"


def _plain_name(name: str) -> str:
    if name in ("", ".", "..") or set(name) & set("/\\\0"):
        raise ValueError(f"{name!r} cannot be a file name")
    return name


def _sentence(text: str) -> str:
    if not (query := clean_query(text)):
        raise ValueError("the expression is empty")
    return query


# Names from the meta file become paths under the output folder.
Name = Annotated[str, AfterValidator(_plain_name)]


class Expression(BaseModel):
    exp: Annotated[str, AfterValidator(_sentence)]
    category: str = "uncategorised"
    obj_id: int | list[int] | None = None


class Video(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    frames: list[Name] = Field(min_length=1)
    expressions: dict[Name, Expression] = Field(min_length=1)
    fps: float = Field(default=6.0, gt=0, allow_inf_nan=False)
    """The default is the rate at which YouTube-VOS is labelled."""


class _Meta(BaseModel):
    videos: dict[Name, Video] = Field(min_length=1)


@dataclass(frozen=True)
class ReferDataset:
    root: Path
    videos: dict[str, Video]

    @classmethod
    def open(cls, root: Path, only: Sequence[str] = ()) -> "ReferDataset":
        """Read the meta file and check that every file it names is there."""
        path = root / META_FILE
        if not path.is_file():
            raise OrvosError(f"{root} is not a dataset: it has no {META_FILE}")
        try:
            videos = _Meta.model_validate(json.loads(path.read_bytes())).videos
        except ValidationError as error:
            raise OrvosError(f"{path}: {explain(error)}") from error
        except ValueError as error:
            raise OrvosError(f"{path} is not valid JSON: {error}") from error
        if unknown := [name for name in only if name not in videos]:
            raise OrvosError(f"{root} has no video named {', '.join(unknown)}")
        dataset = cls(root, {name: videos[name] for name in only or videos})
        dataset._check_files()
        return dataset

    def image_path(self, video: str, frame: str) -> Path:
        return self.root / "JPEGImages" / video / f"{frame}.jpg"

    def truth(self, video: str, expression: str, frame: str) -> Mask:
        path, object_ids = self._truth_file(video, expression, frame)
        labels = read_labels(path)
        return labels > 0 if object_ids is None else np.isin(labels, object_ids)

    def _truth_file(
        self, video: str, expression: str, frame: str
    ) -> tuple[Path, int | list[int] | None]:
        own = mask_path(self.root, video, expression, frame)
        object_ids = self.videos[video].expressions[expression].obj_id
        if object_ids is None or own.parent.is_dir():
            return own, None
        return own.parent.parent / own.name, object_ids

    def _check_files(self) -> None:
        for name, video in self.videos.items():
            for frame in video.frames:
                masks = [self._truth_file(name, key, frame)[0] for key in video.expressions]
                for path in (self.image_path(name, frame), *masks):
                    if not path.is_file():
                        raise OrvosError(f"{path} is named in {META_FILE} but is missing")


def mask_path(root: Path, video: str, expression: str, frame: str) -> Path:
    """Where one expression's mask lies, in a dataset or among predictions."""
    return root / "Annotations" / video / expression / f"{frame}.png"
