"""`orvos label`."""

from pathlib import Path
from typing import Annotated

import typer

from orvos_core.api.errors import OrvosError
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

_DEFAULT_FPS = 4.0


def command(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="INPUT...", help="Videos, bags, or folders or patterns of images."),
    ],
    query: Annotated[list[str], typer.Option(help="What to label. Repeat it for several.")],
    out: Annotated[
        Path, typer.Option(help="Folder for the set. Run again to resume, or to add inputs.")
    ],
    model: Model = "auto",
    device: Device = "auto",
    fps: Annotated[
        float, typer.Option(help="Take at most this many frames a second. For a folder: its rate.")
    ] = _DEFAULT_FPS,
    topic: Topic = None,
    encoding: Encoding = None,
    clip_frames: Annotated[
        int, typer.Option(min=1, max=1000, help="Cut longer inputs into clips of this length.")
    ] = 100,
) -> None:
    """Label recordings with a model, as a set that train and eval read."""
    queries = list(dict.fromkeys(map(checked_query, query)))
    for source in sources:  # A camera has no end, and cannot be read again to resume.
        if source.isdecimal() and not Path(source).exists():
            raise OrvosError(f"no such file or folder: {source}")
    from orvos_core.api.segmenter import Segmenter
    from orvos_core.tools.labelling.run import SHEETS, LabelledSet
    from orvos_core.video.sources import open_footage

    with claimed(out):
        inputs = [open_footage(source, fps, topic, encoding) for source in sources]
        labelled = LabelledSet(out, queries, model, {"fps": fps, "clip_frames": clip_frames})
        segmenter = Segmenter.load(model, device)
        for source, footage in zip(sources, inputs, strict=True):
            work = labelled.add(segmenter, footage, source)
            for _ in with_progress(work, f"Labelling {Path(source).name}", footage.count):
                pass
            report_losses(footage.log)
    for number, text in enumerate(queries):
        print(f"{number}: {shortened(text)}")
    print(f"Wrote {out}, model-labelled. Look at {out / SHEETS} and delete the wrong masks.")
    if any(footage.log.missing for footage in inputs):
        raise typer.Exit(1)
