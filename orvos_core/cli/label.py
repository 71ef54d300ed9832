"""`orvos label`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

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
from orvos_core.config.queries import shortened
from orvos_core.files import claimed
from orvos_core.types.errors import OrvosError

DEFAULT_FPS, DEFAULT_CLIP_FRAMES = 4.0, 100
Fps = Annotated[
    float, typer.Option(help="Take at most this many frames a second. For a folder: its rate.")
]
ClipFrames = Annotated[
    int, typer.Option(min=1, max=1000, help="Cut longer inputs into clips of this length.")
]
Auto = Annotated[bool, typer.Option("--auto", help="Also write queries for what each clip shows.")]


def command(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="INPUT...", help="Videos, bags, or folders or patterns of images."),
    ],
    out: Annotated[
        Path, typer.Option(help="Folder for the set. Run again to resume, or to add inputs.")
    ],
    query: Annotated[
        list[str] | None, typer.Option(help="What to label. Repeat it for several.")
    ] = None,
    auto: Auto = False,
    model: Model = "auto",
    device: Device = "auto",
    fps: Fps = DEFAULT_FPS,
    topic: Topic = None,
    encoding: Encoding = None,
    clip_frames: ClipFrames = DEFAULT_CLIP_FRAMES,
) -> None:
    """Label recordings with a model, as a set that train and eval read."""
    queries = checked_inputs(sources, query, auto)
    with claimed(out):
        sampling = {"fps": fps, "clip_frames": clip_frames, "auto": auto}
        is_whole = label(sources, queries, out, model, device, sampling, topic, encoding)
    for number, text in enumerate(queries):
        print(f"{number}: {shortened(text)}")
    print(f"Wrote {out}, model-labelled. Look at {out / 'sheets'} and delete any wrong masks.")
    if not is_whole:
        raise typer.Exit(1)


def checked_inputs(sources: Sequence[str], query: Sequence[str] | None, auto: bool) -> list[str]:
    """The cleaned queries."""
    if not (query or auto):
        raise OrvosError("say what to label with --query, or let --auto write the queries")
    queries = list(dict.fromkeys(map(checked_query, query or ())))
    for source in sources:  # A camera has no end, and cannot be read again to resume.
        if source.isdecimal() and not Path(source).exists():
            raise OrvosError(f"no such file or folder: {source}")
    return queries


def label(
    sources: Sequence[str],
    queries: Sequence[str],
    out: Path,
    model: str,
    device: str,
    sampling: dict[str, Any],
    topic: str | None,
    encoding: str | None,
) -> bool:
    """False if part of an input was missing."""
    from orvos_core.api.segmenter import Segmenter
    from orvos_core.tools.labelling.run import LabelledSet
    from orvos_core.video.sources import open_footage

    inputs = [open_footage(source, sampling["fps"], topic, encoding) for source in sources]
    labelled = LabelledSet(out, queries, model, sampling)
    segmenter = Segmenter.load(model, device)
    passes = 1 + bool(queries and sampling["auto"])
    for source, footage in zip(sources, inputs, strict=True):
        work, total = labelled.add(segmenter, footage, source), footage.count
        for _ in with_progress(work, f"Labelling {Path(source).name}", total and passes * total):
            pass
        report_losses(footage.log)
    if labelled.unasked:
        print(f"Clips left out, as nothing in them could be named: {labelled.unasked}")
    return not any(footage.log.missing for footage in inputs)
