"""`orvos segment`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orvos_core.cli.common import (
    Device,
    Encoding,
    Model,
    Topic,
    checked_query,
    report_losses,
    with_progress,
)
from orvos_core.config.queries import printable, shortened
from orvos_core.files import claimed

if TYPE_CHECKING:
    from orvos_core.api.segmenter import Segmenter
    from orvos_core.video.sources import Footage


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="INPUT",
            help="A video, a bag, an image, a folder or pattern of images, or a camera index.",
        ),
    ],
    query: Annotated[list[str], typer.Option(help="What to segment. Repeat it for several.")],
    out: Annotated[Path, typer.Option(help="Folder for masks/, overlay.mp4 and results.jsonl.")],
    topic: Topic = None,
    encoding: Encoding = None,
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
    """Write a mask for every frame and query. Run it again to resume."""
    queries = list(map(checked_query, query))
    from orvos_core.api.segmenter import Segmenter
    from orvos_core.tools.saved_run import check_free
    from orvos_core.video.sources import open_footage

    with claimed(out):
        check_free(out, {"queries": queries, "live": live})
        footage = open_footage(source, fps, topic, encoding)
        check_free(out, _settings(footage, queries, live))
        run(Segmenter.load(model, device), footage, queries, out, live)


def run(
    segmenter: "Segmenter",
    footage: "Footage",
    queries: Sequence[str],
    out: Path,
    live: bool = False,
) -> None:
    """Record with a progress bar, then say how each query fared.

    Exits 1 if a model failed, or if part of a video is missing.
    """
    from orvos_core.tools.recording import Recording
    from orvos_core.tools.saved_run import OVERLAY
    from orvos_core.types.result import State

    streams = [segmenter.stream(query, "live" if live else "lockstep") for query in queries]
    settings = _settings(footage, queries, live) | {"model": segmenter.settings}
    recording = Recording(streams, footage, out, settings)
    if recording.resumed_at:
        print(f"Resuming at frame {recording.resumed_at}")
    states: list[Counter[State]] = [Counter() for _ in queries]
    problems, reasons = [""] * len(queries), [""] * len(queries)
    with closing(recording.results(live)) as frames:
        for results in with_progress(frames, "Segmenting", footage.count):
            for number, result in enumerate(results):
                states[number][result.state] += 1
                problems[number] = result.problem or problems[number]
                reasons[number] = result.reason or reasons[number]
    for query, counts, problem, reason in zip(queries, states, problems, reasons, strict=True):
        tally = ", ".join(f"{count} {state}" for state, count in counts.most_common())
        why = problem or ("" if counts[State.PRESENT] else reason)
        print(printable(f"{shortened(query)}: {tally}" + (f" ({why})" if why else "")))
    print(f"Wrote {out / OVERLAY}")
    report_losses(footage.log)
    if footage.log.missing or any(counts[State.ERROR] for counts in states):
        raise typer.Exit(1)


def _settings(footage: "Footage", queries: Sequence[str], live: bool) -> dict[str, object]:
    return {"input": footage.identity, "fps": footage.fps, "queries": queries, "live": live}
