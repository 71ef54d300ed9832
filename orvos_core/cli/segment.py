"""`orvos segment`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from orvos_core.api.result import State
from orvos_core.api.segmenter import Segmenter
from orvos_core.cli.common import Device, Model, Topic, checked_query, with_progress
from orvos_core.config.queries import printable, shortened
from orvos_core.tools.recording import OVERLAY, check_free, record
from orvos_core.video.sources import Footage, in_real_time, open_footage


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="INPUT", help="A video, a bag, an image, a folder of images or a camera index."
        ),
    ],
    query: Annotated[list[str], typer.Option(help="What to segment. Repeat it for several.")],
    out: Annotated[Path, typer.Option(help="Folder for masks/, overlay.mp4 and results.jsonl.")],
    topic: Topic = None,
    model: Model = "auto",
    device: Device = "auto",
    fps: Annotated[
        float | None,
        typer.Option(help="Take at most this many frames a second. For a folder: its rate (10)."),
    ] = None,
    live: Annotated[
        bool,
        typer.Option(
            "--live", help="Play at the real rate and never wait for the models, as the node does."
        ),
    ] = False,
) -> None:
    """Write a mask for every frame and query."""
    queries = list(map(checked_query, query))
    check_free(out)
    footage = open_footage(source, fps, topic)
    run(Segmenter.load(model, device), footage, queries, out, live)


def run(
    segmenter: Segmenter, footage: Footage, queries: Sequence[str], out: Path, live: bool = False
) -> None:
    """Record with a progress bar, then say how each query fared. Exits 1 if a model failed."""
    streams = [segmenter.stream(query, "live" if live else "lockstep") for query in queries]
    frames = in_real_time(footage.frames, footage.fps) if live else footage.frames
    states: list[Counter[State]] = [Counter() for _ in queries]
    problems, reasons = [""] * len(queries), [""] * len(queries)
    with closing(record(streams, frames, footage.fps, out, footage.bag)) as recording:
        for results in with_progress(recording, "Segmenting", footage.count):
            for number, result in enumerate(results):
                states[number][result.state] += 1
                problems[number] = result.problem or problems[number]
                reasons[number] = result.reason or reasons[number]
    for query, counts, problem, reason in zip(queries, states, problems, reasons, strict=True):
        tally = ", ".join(f"{count} {state}" for state, count in counts.most_common())
        why = problem or ("" if counts[State.PRESENT] else reason)
        print(printable(f"{shortened(query)}: {tally}" + (f" ({why})" if why else "")))
    print(f"Wrote {out / OVERLAY}")
    if any(counts[State.ERROR] for counts in states):
        raise typer.Exit(1)
