"""Ref-DAVIS17 as published: the DAVIS 2017 folder beside `davis_text_annotations`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from orvos_core.config.base import validate
from orvos_core.datasets.base import choose
from orvos_core.datasets.refer import IMAGES_FOLDER, MASKS_FOLDER, Meta, ReferDataset, image_path
from orvos_core.types.errors import OrvosError

DAVIS_FPS = 24.0
_SIZE = "480p"
_TEXTS_FOLDER = "davis_text_annotations"
_TEXTS = ("annot1", "annot1_full_video", "annot2", "annot2_full_video")
_MISSPELT = {"clasic-car": "classic-car", "dog-scale": "dogs-scale", "motor-bike": "motorbike"}
_LINE = re.compile(r'(\S+)\s+(\d+)\s+"?(.*?)"?')


class DavisDataset(ReferDataset):
    def __init__(self, split: Path, only: Sequence[str]) -> None:
        folder = split.absolute().parent
        if folder.parent.name != "ImageSets":
            raise OrvosError(f"{split} is neither JSON nor a split in DAVIS/ImageSets/2017")
        root = folder.parent.parent
        folders = [root / name / _SIZE for name in (MASKS_FOLDER, f"{MASKS_FOLDER}_unsupervised")]
        self._masks = next(filter(Path.is_dir, folders), folders[0])
        expressions = _read_expressions(root)
        videos = {}
        for name in choose(split, dict.fromkeys(_read_text(split).split()), only):
            frames = root / IMAGES_FOLDER / _SIZE / name
            if not (stems := sorted(path.stem for path in frames.glob("[!.]*.jpg"))):
                raise OrvosError(f"{frames} is named in {split} but has no frames")
            if name not in expressions:
                raise OrvosError(f"{name} is named in {split} but not in {_TEXTS_FOLDER}")
            # The order, and so the ids, of ReferFormer's converted copy.
            ordered = sorted(expressions[name], key=lambda expression: expression["obj_id"])
            numbered = {str(key): expression for key, expression in enumerate(ordered)}
            videos[name] = {"frames": stems, "expressions": numbered, "fps": DAVIS_FPS}
        super().__init__(root, validate(split, Meta, {"videos": videos}).videos)

    def image_file(self, video: str, frame: str) -> Path:
        return image_path(self.root, f"{_SIZE}/{video}", frame)

    def _masks_folder(self, video: str) -> Path:
        return self._masks / video


def _read_expressions(root: Path) -> dict[str, list[dict[str, str]]]:
    folder = root if (root / _TEXTS_FOLDER).is_dir() else root.parent
    expressions = defaultdict(list)
    for text in _TEXTS:
        path = folder / _TEXTS_FOLDER / f"Davis17_{text}.txt"
        for number, line in enumerate(_read_text(path).split("\n"), 1):
            if match := _LINE.fullmatch(line.strip()):
                video, object_id, sentence = match.groups()
                expression = {"exp": sentence, "obj_id": object_id, "category": text}
                expressions[_MISSPELT.get(video, video)].append(expression)
            elif line.strip():
                raise OrvosError(f'{path}, line {number}: expected video, object id and "sentence"')
    return expressions


def _read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        return path.read_text("latin-1")  # as the second annotator's files are
    except OSError as error:
        raise OrvosError(f"cannot read {path}: {error.strerror}") from error
