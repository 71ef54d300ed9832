"""Labels footage one clip at a time, into a set that can be resumed and added to."""

import itertools
import json
import re
import shutil
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

from orvos_core.api.segmenter import Segmenter
from orvos_core.datasets.refer import (
    LABELS_VERSION,
    META_FILE,
    MODEL_LABELLED,
    image_path,
    mask_path,
)
from orvos_core.files import write_whole
from orvos_core.tools.labelling import sheet
from orvos_core.tools.labelling.answers import LabelledQuestion, answer, ask
from orvos_core.tools.labelling.clips import JpegClip, cut
from orvos_core.tools.labelling.outlines import union
from orvos_core.tools.labelling.questions import Question
from orvos_core.types.errors import OrvosError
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
        self.unasked = 0
        """Clips that were left out, as they gave nothing to write a query about."""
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
            answers = yield from self._answers(segmenter, clip, fps)
            if not answers:
                self.unasked += 1
                continue
            _write(clip, answers, staging, name)
            for folder in list(staging.glob("*/*")):
                (self._root / folder.parent.name).mkdir(exist_ok=True)
                folder.rename(self._root / folder.relative_to(staging))
            shutil.rmtree(staging)
            self._meta["videos"][name] = {
                "source": Path(source).name,
                "fingerprint": fingerprint,
                "fps": fps,
                "frames": clip.frames,
                "expressions": {str(i): _entry(one.question) for i, one in enumerate(answers)},
            }
            self._save()

    def _answers(
        self, segmenter: Segmenter, clip: JpegClip, fps: float
    ) -> Generator[None, None, list[LabelledQuestion]]:
        if not self._meta["labelled_by"].get("auto"):
            return (yield from answer(segmenter, clip, fps, self._queries))
        entries = (e for v in self._meta["videos"].values() for e in v["expressions"].values())
        nouns = Counter(
            e["exp"].removeprefix("the ") for e in entries if e.get("category") == "kind"
        )
        written = yield from ask(segmenter, clip, fps, [noun for noun, _ in nouns.most_common()])
        if not self._queries:
            return written
        typed = yield from answer(segmenter, clip, fps, self._queries)
        return typed + [
            one for one in written if {*one.question.wordings}.isdisjoint(self._queries)
        ]

    def _resume(self) -> None:
        path = self._root / META_FILE
        try:
            meta = json.loads(path.read_bytes())
            asked = self._meta["labelled_by"]
            before = {"auto": False} | meta["labelled_by"]
            changed = [key for key in asked if before[key] != asked[key]]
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
                f"{self._root} was labelled with {changed[0]} {before[changed[0]]}; "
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


def _entry(question: Question) -> dict[str, object]:
    query, *others = question.wordings
    return {"exp": query} | (
        {"category": question.category, "paraphrases": others} if others else {}
    )


def _write(clip: JpegClip, answers: Sequence[LabelledQuestion], root: Path, name: str) -> None:
    image_path(root, name, clip.frames[0]).parent.mkdir(parents=True)
    for frame, jpeg in zip(clip.frames, clip.jpegs, strict=True):
        image_path(root, name, frame).write_bytes(jpeg)
    thumbnails = list(map(sheet.thumbnail, clip.images()))
    for number, (_, labels, sure) in enumerate(answers):
        tiles = []
        mask_path(root, name, str(number), "-").parent.mkdir(parents=True)
        for frame, small, label, is_sure in zip(clip.frames, thumbnails, labels, sure, strict=True):
            mask = union(label.outlines, clip.shape)
            tiles.append(sheet.tile(small, mask, frame, is_sure))
            if is_sure:
                write_mask(mask_path(root, name, str(number), frame), mask)
        sheet.write_sheet(root / SHEETS / name / f"{number}.jpg", tiles)
