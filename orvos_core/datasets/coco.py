"""Stills with COCO instance records. Each becomes a clip, which is rendered on demand."""

import hashlib
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, PositiveInt

from orvos_core.config.base import validate
from orvos_core.datasets import pan, rle
from orvos_core.datasets.base import Dataset, Expression, Name, Video, choose
from orvos_core.datasets.files import Shape, require_files, require_shape, verified_shape
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Box, Image, Mask
from orvos_core.video.images import read_rgb

_FRAMES = [f"{index:05d}" for index in range(pan.FRAMES)]
_MAX_CATEGORIES = 3
_MIN_SHARE_OF_IMAGE = 0.002


@dataclass(slots=True)
class _Picture:
    id: int | Name
    file_name: str
    height: PositiveInt
    width: PositiveInt


@dataclass(slots=True)
class _Instance:
    image_id: int | str
    category_id: int
    id: int | str = "with no id"
    segmentation: Any = None
    area: float = math.inf
    iscrowd: bool = False


@dataclass(slots=True)
class _Category:
    id: int
    name: Annotated[str, Field(pattern=r"[^\s_]", max_length=100)]
    supercategory: str | None = None


class _Records(BaseModel):
    images: list[_Picture] = Field(min_length=1)
    annotations: list[_Instance] = []
    categories: list[_Category] = Field(min_length=1)


@dataclass(eq=False, slots=True)
class _Still:
    name: str
    file: Path
    shape: Shape
    index: Path
    instances: dict[int, list[_Instance]] = field(default_factory=dict)
    """By category id."""
    queries: list[tuple[int, pan.Rule]] = field(default_factory=list)
    """The category id and the rule of each expression."""

    def where(self, instance: _Instance) -> str:
        return f"{self.index}: annotation {instance.id}"

    def require_shape(self, shape: Shape) -> None:
        require_shape(f"{self.index}: record {self.name}", self.shape, self.file, shape)


class CocoDataset(Dataset):
    def __init__(self, index: Path, content: Any, only: Sequence[str]) -> None:
        records = validate(index, _Records, content)
        if not any(instance.segmentation for instance in records.annotations):
            raise OrvosError(f"{index} has no masks, so it cannot be scored or trained on")
        categories = {category.id: category for category in records.categories}
        pictures = choose(index, {str(picture.id): picture for picture in records.images}, only)
        self.root = _images_folder(index, next(iter(pictures.values())).file_name)
        self._stills = {
            name: _Still(name, self.root / p.file_name, (p.height, p.width), index)
            for name, p in pictures.items()
        }
        require_files(still.file for still in self._stills.values())
        for instance in records.annotations:
            if still := self._stills.get(str(instance.image_id)):
                if instance.category_id not in categories:
                    raise OrvosError(
                        f"{still.where(instance)} has the unknown category {instance.category_id}"
                    )
                still.instances.setdefault(instance.category_id, []).append(instance)
        related = defaultdict(list)
        for category in records.categories:
            related[category.supercategory].append(category.id)
        kin = {key: related[category.supercategory] for key, category in categories.items()}
        self.videos = {}
        for name, still in self._stills.items():
            rng = random.Random(f"queries {name}")
            still.queries = [*_present(still, rng), *_absent(still, kin, rng)]
            expressions = {
                str(key): _expression(
                    rng.choice(pan.WORDINGS[rule]).format(categories[category].name),
                    _kind(rule, category in still.instances),
                )
                for key, (category, rule) in enumerate(still.queries)
            }
            if expressions:
                self.videos[name] = Video.model_construct(frames=_FRAMES, expressions=expressions)
        if not self.videos:
            raise OrvosError(f"{index} has no object large enough to ask for")

    def image_file(self, video: str, frame: str) -> Path:
        return self._stills[video].file

    def image(self, video: str, frame: str) -> Image:
        still = self._stills[video]
        return pan.render(_pixels(still), _views(still)[int(frame)])

    def truth(self, video: str, expression_id: str, frame: str) -> Mask:
        still = self._stills[video]
        category, rule = still.queries[int(expression_id)]
        view = _views(still)[int(frame)]
        return pan.render_target(_masks(still, category), rule, view, still.shape)

    def check(self, video: str) -> None:
        still = self._stills[video]
        still.require_shape(verified_shape(still.file))
        for category in dict(still.queries):
            for instance in still.instances.get(category, ()):
                rle.checked_runs(instance.segmentation, still.shape, still.where(instance))

    def fingerprint(self, video: str) -> str:
        views = _views(self._stills[video])
        return hashlib.sha256(f"{super().fingerprint(video)}{views}".encode()).hexdigest()


def _images_folder(index: Path, file_name: str) -> Path:
    here, split = index.absolute().parent, index.stem.rpartition("_")[2]
    names = (split, f"images/{split}", "images", "")
    folders = [base / name for base in (here, here.parent) for name in names]
    for folder in folders:
        if (folder / file_name).is_file():
            return folder
    raise OrvosError(
        f"{index} names {file_name}, which is in none of {', '.join(map(str, folders))}"
    )


def _present(still: _Still, rng: random.Random) -> Iterator[tuple[int, pan.Rule]]:
    least = _MIN_SHARE_OF_IMAGE * math.prod(still.shape)
    usable = [
        category
        for category, instances in sorted(still.instances.items())
        if all(i.segmentation for i in instances) and any(i.area >= least for i in instances)
    ]
    for category in rng.sample(usable, min(len(usable), _MAX_CATEGORIES)):
        yield category, "all"
        instances = still.instances[category]
        # Nobody outlined the leftmost member of a crowd.
        if len(instances) > 1 and not any(instance.iscrowd for instance in instances):
            yield category, "leftmost"
            yield category, "rightmost"


def _absent(
    still: _Still, kin: dict[int, list[int]], rng: random.Random
) -> Iterator[tuple[int, pan.Rule]]:
    """A near miss and any other category, worded as the present ones are."""
    near = [other for category in sorted(still.instances) for other in kin[category]]
    taken = set(still.instances)
    rules: tuple[pan.Rule, ...] = ("all", "all", "leftmost", "rightmost")
    for pool in (near, kin):
        if free := [category for category in pool if category not in taken]:
            taken.add(category := rng.choice(free))
            yield category, rng.choice(rules)


def _kind(rule: pan.Rule, present: bool) -> str:
    if not present:
        return "absent"
    return "object" if rule == "all" else "spatial"


@cache
def _expression(sentence: str, kind: str) -> Expression:
    return Expression(exp=sentence.replace("_", " "), category=kind)


@lru_cache(maxsize=4)
def _pixels(still: _Still) -> Image:
    pixels = read_rgb(still.file)
    still.require_shape(pixels.shape[:2])
    return pixels


@lru_cache(maxsize=8)
def _masks(still: _Still, category: int) -> list[Mask]:
    instances = still.instances.get(category, ())
    return [rle.decode(i.segmentation, still.shape, still.where(i)) for i in instances]


@lru_cache(maxsize=64)
def _views(still: _Still) -> list[Box]:
    """The pan passes over an object that the first query asks for."""
    rng = random.Random(f"camera {still.name}")
    masks = _masks(still, still.queries[0][0])
    aim_y = Box.around(rng.choice(masks)).centre[1] if masks else still.shape[0] / 2
    return pan.camera_path(still.shape, aim_y, rng)
