"""What `segment` keeps in its output folder, and how far an earlier run got."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from orvos_core.files import write_whole
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Box
from orvos_core.types.result import Instance, Result, Rival, Source, State
from orvos_core.video.images import read_labels
from orvos_core.video.reading import ReadLog

MASKS, OVERLAY, RESULTS, BAG = "masks", "overlay.mp4", "results.jsonl", "bag"
MANIFEST = "segment.json"
_VERSION = 1

Line = dict[str, Any]


def check_free(out: Path, settings: Mapping[str, object]) -> None:
    """Refuses `out` unless it has no results, or has an unfinished run with these settings."""
    manifest = _read_manifest(out)
    is_open = manifest.get("version") == _VERSION and manifest.get("finished") is False
    if not any((out / name).exists() for name in (MASKS, OVERLAY, RESULTS, BAG)):
        return
    if is_open and not (out / MASKS).exists() and _is_empty(out / RESULTS):
        return
    whose = ""
    if is_open and manifest.get("input"):
        wanted = json.loads(json.dumps(settings))
        if not (changed := [key for key in wanted if wanted[key] != manifest.get(key)]):
            return
        whose = f" of an unfinished run with other settings ({', '.join(changed)})"
    raise OrvosError(f"{out} already holds results{whose}; remove them or choose another --out")


def write_manifest(out: Path, settings: Mapping[str, object], log: ReadLog, finished: bool) -> None:
    manifest = {
        "version": _VERSION,
        **settings,
        "finished": finished,
        "skipped": [skip._asdict() for skip in log.skipped],
        "missing": log.missing,
    }
    write_whole(out / MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")


def mask_path(out: Path, query: int, frame: int) -> Path:
    return out / MASKS / str(query) / f"{frame:05d}.png"


def saved_frames(out: Path, queries: int) -> Iterator[tuple[list[Line], int]]:
    """The lines of each frame that was saved whole, and the place in the file where they end."""
    with suppress(FileNotFoundError, ValueError, KeyError), (out / RESULTS).open("rb") as file:
        while len(texts := list(islice(file, queries))) == queries and texts[-1].endswith(b"\n"):
            lines = list(map(json.loads, texts))
            if not all(mask_path(out, n, lines[n]["frame"]).stat().st_size for n in range(queries)):
                return
            yield lines, file.tell()


def to_line(index: int, result: Result, log: ReadLog, id_offset: int) -> Line:
    return {
        "frame": index,
        "stamp_s": result.stamp_s,
        "query": result.query,
        "reading": result.reading,
        "present": result.present,
        "score": result.score,
        "state": result.state,
        "reason": result.reason,
        "source": result.source,
        "instances": [
            {
                "id": i.id + id_offset,
                "score": i.score,
                "box": i.box,
                "centroid": i.centroid,
                "area": i.area,
            }
            for i in result.instances
        ],
        "rivals": [
            {"id": r.id + id_offset, "score": r.score, "box": r.box, "tied": r.tied}
            for r in result.rivals
        ],
        "file": log.file,
        "page": log.page,
    }


def from_line(line: Line, mask_file: Path) -> Result:
    """Enough of the result to draw it. Its instances are merged, as they are in the mask."""
    mask = read_labels(mask_file) > 0
    return Result(
        line["query"],
        line["stamp_s"],
        (mask.shape[0], mask.shape[1]),
        State(line["state"]),
        Source(line["source"]),
        tuple(Instance(best["id"], line["score"], mask) for best in line["instances"][:1]),
        reason=line["reason"],
        reading=line["reading"],
        rivals=tuple(Rival(r["id"], r["score"], Box(*r["box"]), r["tied"]) for r in line["rivals"]),
    )


def _is_empty(path: Path) -> bool:
    return path.is_file() and not path.stat().st_size


def _read_manifest(out: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return {**json.loads((out / MANIFEST).read_bytes())}
    return {}
