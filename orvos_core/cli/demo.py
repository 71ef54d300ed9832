"""`orvos demo`."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from orvos_core.cli.common import Device, Model
from orvos_core.files import claimed


def command(
    out: Annotated[
        Path | None, typer.Option(help="Where to write. By default a new orvos-demo folder.")
    ] = None,
    model: Model = "auto",
    device: Device = "auto",
) -> None:
    """Follow a cup that enters and leaves a panning view, with the real models."""
    from orvos_core.api.segmenter import Segmenter
    from orvos_core.cli.segment import run
    from orvos_core.tools.saved_run import check_free
    from orvos_core.video.demo_scene import QUERY, demo_footage

    if out is None:
        names = (f"orvos-demo-{n}" if n > 1 else "orvos-demo" for n in itertools.count(1))
        out = next(path for path in map(Path, names) if not path.exists())
    footage = replace(demo_footage(), identity="demo")
    with claimed(out):
        check_free(out, {"input": footage.identity})
        run(Segmenter.load(model, device), footage, [QUERY], out)
