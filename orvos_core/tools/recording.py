"""Runs queries over footage and saves the masks, an overlay video and a line per result."""

import io
import json
import shutil
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from orvos_core.api.errors import OrvosError
from orvos_core.api.result import Result
from orvos_core.api.stream import Stream
from orvos_core.video.bags import BagTopic
from orvos_core.video.images import write_mask
from orvos_core.video.overlay import VideoWriter, draw
from orvos_core.video.result_bag import ResultBag
from orvos_core.video.sources import Stamped

MASKS, OVERLAY, RESULTS, BAG = "masks", "overlay.mp4", "results.jsonl", "bag"
_RESERVE_BYTES = 4 << 20
"""Left free, to close the files with."""


def check_free(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise OrvosError(f"{out} is not a folder")
    if any((out / name).exists() for name in (MASKS, OVERLAY, RESULTS, BAG)):
        raise OrvosError(f"{out} already holds results; remove them or choose another --out")


def record(
    streams: Sequence[Stream],
    frames: Iterable[Stamped],
    fps: float,
    out: Path,
    source: BagTopic | None = None,
) -> Generator[list[Result], None, None]:
    """Yield each frame's results once they are on disk. The streams are closed at the end."""
    out.mkdir(parents=True, exist_ok=True)
    camera = streams[0].new_camera()
    with ExitStack() as stack:
        for stream in streams:
            stack.enter_context(stream)
        lines = stack.enter_context((out / RESULTS).open("xb", buffering=0))
        bag = source and stack.enter_context(closing(ResultBag(out / BAG)))
        video = stack.enter_context(closing(VideoWriter(out / OVERLAY, fps)))
        for index, (rgb, stamp_s) in enumerate(frames):
            frame = camera.observe(rgb, stamp_s)
            results = [stream.process(frame) for stream in streams]
            if shutil.disk_usage(out).free < _RESERVE_BYTES:
                raise OrvosError(f"the disk is full; {out} holds the first {index} frames")
            for number, result in enumerate(results):
                write_mask(out / MASKS / str(number) / f"{index:05d}.png", result.mask)
            _append(lines, "".join(json.dumps(_line(index, r)) + "\n" for r in results).encode())
            if source and bag:
                bag.write(results, source.origin)
            video.write(draw(rgb, results), stamp_s)
            yield results


def _append(file: io.FileIO, data: bytes) -> None:
    """All of it or none."""
    end = file.tell()
    if file.write(data) != len(data):
        file.truncate(end)
        raise OrvosError(f"there is no room for more of {file.name}")


def _line(index: int, result: Result) -> dict[str, Any]:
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
            {"id": i.id, "score": i.score, "box": i.box, "centroid": i.centroid, "area": i.area}
            for i in result.instances
        ],
        "rivals": [
            {"id": r.id, "score": r.score, "box": r.box, "tied": r.tied} for r in result.rivals
        ],
    }
