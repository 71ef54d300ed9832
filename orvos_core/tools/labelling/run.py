"""Labels footage one clip at a time, into a set that can be resumed and added to."""

import itertools
import json
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from orvos_core.api.errors import OrvosError
from orvos_core.api.result import State
from orvos_core.api.segmenter import Segmenter
from orvos_core.config.queries import shortened
from orvos_core.datasets.masks import read_mask
from orvos_core.datasets.refer import (
    LABELS_VERSION,
    META_FILE,
    MODEL_LABELLED,
    image_path,
    mask_path,
)
from orvos_core.files import write_whole
from orvos_core.tools.labelling import sheet
from orvos_core.tools.labelling.clips import Clip, cut
from orvos_core.tools.labelling.doubt import score_of, sure_frames
from orvos_core.video.images import write_mask
from orvos_core.video.sources import Footage

SHEETS = "sheets"
_STAGING = ".partial"
_MAX_NAME_CHARS = 50


class LabelledSet:
    """A clip joins the meta file only once it is whole, and is never touched again."""

    def __init__(self, root: Path, queries: Sequence[str], model: str, sampling: dict[str, Any]):
        self._root = root
        self._queries = queries
        self._meta: dict[str, Any] = {
            "version": LABELS_VERSION,
            "labels": MODEL_LABELLED,
            "labelled_by": {"model": Path(model).name, "queries": list(queries), **sampling},
            "videos": {},
        }
        if root.exists() and (not root.is_dir() or any(root.iterdir())):
            self._resume()

    def add(self, segmenter: Segmenter, footage: Footage, source: str) -> Iterator[None]:
        """Label the clips of `footage` that are not in the set yet, yielding once a frame."""
        self._save()
        for clip in cut(footage, self._meta["labelled_by"]["clip_frames"]):
            fingerprint, fps = clip.fingerprint(), clip.fps(footage.fps)
            if any(v.get("fingerprint") == fingerprint for v in self._meta["videos"].values()):
                yield from (None for _ in clip.frames)
                continue
            name, staging = self._free_name(source), self._root / _STAGING
            shutil.rmtree(staging, ignore_errors=True)
            yield from _label(segmenter, clip, fps, self._queries, staging, name)
            for folder in list(staging.glob("*/*")):
                (self._root / folder.parent.name).mkdir(exist_ok=True)
                folder.rename(self._root / folder.relative_to(staging))
            shutil.rmtree(staging)
            self._meta["videos"][name] = {
                "source": Path(source).name,
                "fingerprint": fingerprint,
                "fps": fps,
                "frames": clip.frames,
                "expressions": {str(i): {"exp": query} for i, query in enumerate(self._queries)},
            }
            self._save()

    def _resume(self) -> None:
        path = self._root / META_FILE
        try:
            meta = json.loads(path.read_bytes())
            asked = self._meta["labelled_by"]
            changed = [key for key in asked if meta["labelled_by"][key] != asked[key]]
            is_ours = meta["version"] == LABELS_VERSION and isinstance(meta["videos"], dict)
        except (OSError, ValueError, KeyError, TypeError):
            is_ours = False
        if not is_ours:
            raise OrvosError(
                f"{self._root} is in use, and not by a set of version {LABELS_VERSION} from "
                "orvos label; choose another --out"
            )
        if not meta["videos"]:
            return
        if changed:
            raise OrvosError(
                f"{self._root} was labelled with {changed[0]} {meta['labelled_by'][changed[0]]}; "
                "use the same or choose another --out"
            )
        self._meta = meta

    def _free_name(self, source: str) -> str:
        stem = re.sub(r"[^\w-]+", "_", Path(source).resolve().stem)[:_MAX_NAME_CHARS]
        names = (f"{stem}-{part:03d}" for part in itertools.count())
        return next(
            name
            for name in names
            if name not in self._meta["videos"] and not any(self._root.glob(f"[!.]*/{name}"))
        )

    def _save(self) -> None:
        write_whole(self._root / META_FILE, json.dumps(self._meta, indent=1).encode())


def _label(
    segmenter: Segmenter, clip: Clip, fps: float, queries: Sequence[str], root: Path, name: str
) -> Iterator[None]:
    streams = [segmenter.stream(query) for query in queries]
    camera = streams[0].new_camera()
    states: list[list[State]] = [[] for _ in queries]
    scores: list[list[float]] = [[] for _ in queries]
    thumbnails = []
    for index, (frame_name, rgb) in enumerate(zip(clip.frames, clip.images(), strict=True)):
        path = image_path(root, name, frame_name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(clip.jpegs[index])
        thumbnails.append(sheet.thumbnail(rgb))
        frame = camera.observe(rgb, index / fps)
        for number, stream in enumerate(streams):
            result = stream.process(frame)
            if result.state in (State.ERROR, State.UNSUPPORTED):
                raise OrvosError(f"cannot label {shortened(stream.query)!r}: {result.reason}")
            write_mask(mask_path(root, name, str(number), frame_name), result.mask)
            states[number].append(result.state)
            scores[number].append(score_of(result))
        yield

    for number in range(len(queries)):
        tiles = []
        sure = sure_frames(states[number], scores[number], fps)
        for frame_name, small, is_sure in zip(clip.frames, thumbnails, sure, strict=True):
            path = mask_path(root, name, str(number), frame_name)
            tiles.append(sheet.tile(small, read_mask(path), frame_name, is_sure))
            if not is_sure:
                path.unlink()
        sheet.write_sheet(root / SHEETS / name / f"{number}.jpg", tiles)
