"""`orvos bench`."""

import itertools
import json
import re
import time
from collections.abc import Iterable
from typing import Annotated

import typer

from orvos_core.cli.common import Device, Encoding, Model, Topic, checked_query
from orvos_core.types.errors import OrvosError, check_size

_LINES = {
    "start_s": "Start",
    "first_answer_s": "First answer",
    "median_reasoned_age_s": "reasoned_age, median",
    "max_reasoned_age_s": "reasoned_age, greatest",
    "median_tracked_age_s": "tracked_age, median",
    "max_tracked_age_s": "tracked_age, greatest",
    "p99_frame_s": "Time for a frame, 99th percentile",
    "dropped_share": "Frames dropped",
    "present_share": "PRESENT",
    "stale_share": "STALE",
    "peak_memory_gb": "Peak memory",
}
_UNITS = {"s": "{:.3f} s", "share": "{:.0%}", "gb": "{:.2f} GB"}


def command(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[INPUT]", help="As for segment. By default, a made moving view."),
    ] = None,
    query: Annotated[str | None, typer.Option(help="What to segment. Needed with INPUT.")] = None,
    seconds: Annotated[int, typer.Option(min=1, max=3600, help="The longest to play.")] = 15,
    size: Annotated[str | None, typer.Option(help="Of the made view. By default 640x480.")] = None,
    topic: Topic = None,
    encoding: Encoding = None,
    model: Model = "auto",
    device: Device = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure the ages and the memory that a live stream has on this machine."""
    if source and (size or not query):
        raise OrvosError("with an INPUT, give --query and no --size")
    if not (sides := re.fullmatch(r"([1-9]\d{1,5})x([1-9]\d{1,5})", size or "640x480")):
        raise OrvosError(f"--size must be like 640x480, not {size!r}")
    check_size(width := int(sides[1]), height := int(sides[2]))
    began = time.monotonic()

    from orvos_core.api.segmenter import Segmenter
    from orvos_core.tools import bench
    from orvos_core.video.sources import Playhead, Stamped, open_footage

    query = bench.QUERY if query is None else checked_query(query)
    frames: Iterable[Stamped] = bench.swaying_cup((width, height), seconds)
    if source:
        footage = open_footage(source, None, topic, encoding)
        playhead = Playhead(footage.fps)
        timed = ((rgb, playhead.advance(stamp_s)) for rgb, stamp_s in footage.frames)
        frames = itertools.takewhile(lambda frame: frame[1] < seconds, timed)
    segmenter = Segmenter.load(model, device)
    start = {"start_s": time.monotonic() - began}
    with segmenter.stream(query, "live") as stream:
        figures = start | bench.measure(stream, frames)
    if as_json:
        print(json.dumps({"version": 1, "runtime": segmenter.runtime, **figures}))
    else:
        print(f"{segmenter.reasoner} on {segmenter.runtime}")
        for name, label in _LINES.items():
            value, unit = figures[name], _UNITS[name.rpartition("_")[2]]
            print(f"{label:<36}{'none' if value is None else unit.format(value)}")
    if figures["first_answer_s"] is None:
        raise OrvosError("no answer came before the end; give more --seconds or a longer INPUT")
    if figures["error_share"] or figures["unsupported_share"]:
        raise OrvosError("a model failed or the query was refused; `orvos segment` gives the cause")
