"""`orvos eval`."""

import math
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from orvos_core.cli.common import Device, Model
from orvos_core.types.errors import OrvosError


class BaselineName(str, Enum):
    ONCE = "once"
    NO_HISTORY = "no-history"


def command(
    dataset: Annotated[
        Path,
        typer.Argument(help="A labelled set's folder or JSON file, or a .jsonl file of trials."),
    ],
    out: Annotated[
        Path, typer.Option(help="Folder for the results. With a labelled set, run again to resume.")
    ],
    model: Model = "auto",
    device: Device = "auto",
    predictions: Annotated[
        Path | None, typer.Option(help="Score the masks in this folder; run no model.")
    ] = None,
    videos: Annotated[str, typer.Option(help="Only these videos, separated by commas.")] = "",
    baseline: Annotated[
        list[BaselineName] | None,
        typer.Option(help="Compare with this baseline too. Can be repeated."),
    ] = None,
    cache: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Keep the networks' outputs here, for later runs."),
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Play each clip in real time, and score what is shown.")
    ] = False,
    slowdown: Annotated[
        float, typer.Option(min=1, max=1000, help="With --live: 4 plays at a quarter of the rate.")
    ] = 1,
    root: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            file_okay=False,
            help="Where trials' paths start, if not beside their file.",
        ),
    ] = None,
    kinds: Annotated[
        str, typer.Option(help="Only trials of these kinds, separated by commas.")
    ] = "",
) -> None:
    """Measure masks, presence, delays and identity flips on a labelled set, or score trials."""
    is_trials = dataset.suffix.lower() == ".jsonl"
    if is_trials and (predictions or videos or baseline or live or slowdown != 1):
        raise OrvosError("trials take no --predictions, --videos, --baseline, --live or --slowdown")
    if not is_trials and (root or kinds):
        raise OrvosError("--root and --kinds are for a .jsonl file of trials")
    if live and (predictions or baseline or cache):
        raise OrvosError(
            "--live times the models, so it takes no --predictions, --baseline or --cache"
        )
    if math.isnan(slowdown) or (slowdown != 1 and not live):
        raise OrvosError("--slowdown is a number from 1 to 1000, and needs --live")

    from orvos_core.cli import scoring

    load = partial(scoring.load_segmenter, model, device, cache)
    if is_trials:
        scoring.score_trials(dataset, out, load, root, kinds)
    else:
        names, pace = [name.value for name in baseline or ()], slowdown if live else None
        scoring.score_set(dataset, out, load, predictions, videos, names, pace)
