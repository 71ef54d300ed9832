"""Tells a model's folder from its hub id, so that a misspelt path never goes to the network."""

import difflib
import re
from contextlib import suppress
from pathlib import Path

from orvos_core.types.errors import OrvosError

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FILE_NAME = re.compile(r".*\.(y[alm]{1,4}|json|safetensors|ckpt|pth?|bin|onnx)", re.IGNORECASE)
_USUAL_FOLDER = re.compile(
    r"(checkpoint|ckpt|config|data|home|model|out|output|path|profile|result|run|tmp|weight)s?"
)
_TYPO_LIKENESS = 0.8


def could_be_hub_id(name: str) -> bool:
    return bool(_HUB_ID.fullmatch(name)) and not _FILE_NAME.fullmatch(name)


def beside(file: Path, name: str) -> str:
    """A model that `file` names: a folder, which may be relative to the file, or a hub id."""
    path = file.parent / expanded(name)
    if name and path.is_dir():
        return str(path.resolve())
    if not (name and expanded(name).is_dir()):
        require_hub_id(name, f"{file}: the model {name!r} is not a folder", file.parent)
    return name


def expanded(name: str) -> Path:
    with suppress(RuntimeError):  # There is no such user.
        return Path(name).expanduser()
    return Path(name)


def require_hub_id(name: str, complaint: str, folder: Path = Path()) -> None:
    """For a `name` that is no path from `folder` or from here. `complaint` says so."""
    if _is_downloaded(name):
        return
    starts = (folder, Path())
    meant = next(filter(None, (_nearest(start, expanded(name)) for start in starts)), None)
    hint = f"; did you mean {meant}?" if meant else ""
    if not could_be_hub_id(name):
        raise OrvosError(f"{complaint} or a hub id{hint}")
    owner = name.partition("/")[0]
    if meant or _USUAL_FOLDER.fullmatch(owner) or any((s / owner).is_dir() for s in starts):
        raise OrvosError(
            f"{complaint}{hint or '.'} It looks like a path, so the hub was not asked; "
            f"if it is a hub id, run `hf download {name}` first"
        )


def _is_downloaded(name: str) -> bool:
    if not _HUB_ID.fullmatch(name):
        return False
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots").is_dir()


def _nearest(start: Path, path: Path) -> Path | None:
    """What `path` is a slip of the hand away from; or, if it names a file, the file's folder."""
    found = start
    for part in path.parts:
        if not (found / part).exists():
            try:
                names = [entry.name for entry in found.iterdir()]
            except OSError:
                return None
            if not (close := difflib.get_close_matches(part, names, 1, _TYPO_LIKENESS)):
                return None
            part = close[0]
        found /= part
    if found == start / path:
        return found.parent if found.is_file() else None
    return found
