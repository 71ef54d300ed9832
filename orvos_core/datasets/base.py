"""What every labelled set offers, whatever its layout on disk."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from orvos_core.config.queries import clean_query
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Image, Mask
from orvos_core.video.images import read_rgb

T = TypeVar("T")


def _plain_name(name: str) -> str:
    if name in ("", ".", "..") or set(name) & set("/\\\0"):
        raise ValueError(f"{name!r} cannot be a file name")
    return name


def _nested_name(name: str) -> str:
    return "/".join(map(_plain_name, name.split("/")))


def _sentence(text: str) -> str:
    try:
        query = clean_query(text)
    except OrvosError as error:
        raise ValueError(str(error)) from error
    if not query:
        raise ValueError("the expression is empty")
    return query


# Names from the meta file become paths under the output folder.
Name = Annotated[str, AfterValidator(_plain_name)]
NestedName = Annotated[str, AfterValidator(_nested_name)]


class Expression(BaseModel):
    exp: Annotated[str, AfterValidator(_sentence)]
    category: str = "uncategorised"
    obj_id: int | list[int] | None = None
    paraphrases: tuple[Annotated[str, AfterValidator(_sentence)], ...] = Field(
        default=(), exclude=True
    )
    """Other wordings, for training. They are no part of a video's fingerprint."""


class Video(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    frames: list[Name] = Field(min_length=1)
    expressions: dict[Name, Expression] = Field(min_length=1)
    fps: float = Field(default=6.0, gt=0, allow_inf_nan=False)
    """The default is the rate at which YouTube-VOS is labelled."""


class Dataset(ABC):
    root: Path
    videos: dict[str, Video]
    model_labelled: bool = False

    @abstractmethod
    def image_file(self, video: str, frame: str) -> Path:
        """The file that a frame is made from."""

    def image(self, video: str, frame: str) -> Image:
        """The frame as RGB."""
        return read_rgb(self.image_file(video, frame))

    @abstractmethod
    def truth(self, video: str, expression_id: str, frame: str) -> Mask | None:
        """The target's mask, empty where there is no target. None: the frame has no label."""

    @abstractmethod
    def check(self, video: str) -> None:
        """Read all of one video, and raise an error that names the first file at fault."""

    def fingerprint(self, video: str) -> str:
        """Changes when the video's frames or queries do. Saved runs depend on its value."""
        digest = hashlib.sha256(self.videos[video].model_dump_json().encode())
        for frame in self.videos[video].frames:
            digest.update(self.image_file(video, frame).read_bytes())
        return digest.hexdigest()


def choose(source: Path, videos: dict[str, T], only: Sequence[str]) -> dict[str, T]:
    if unknown := [name for name in only if name not in videos]:
        raise OrvosError(f"{source} has no video named {', '.join(unknown)}")
    return {name: videos[name] for name in only or videos}
