"""`orvos eval`."""

from pathlib import Path
from typing import Annotated

import rich
import typer
from rich.markup import escape
from rich.table import Column, Table

from orvos_core.cli.common import Device, Model, comma_separated, with_progress
from orvos_core.datasets import open_dataset
from orvos_core.datasets.refer import MASKS_FOLDER, META_FILE, MODEL_LABELLED
from orvos_core.evaluation.report import COLUMNS, category_rows, caveat, write_report
from orvos_core.evaluation.run import predict
from orvos_core.evaluation.scores import build_report, score_queries
from orvos_core.segmenter import Segmenter


def command(
    dataset: Annotated[Path, typer.Argument(help="A labelled set's folder or JSON file.")],
    out: Annotated[
        Path, typer.Option(help="Folder for the masks and the report. Run again to resume.")
    ],
    model: Model = "auto",
    device: Device = "auto",
    predictions: Annotated[
        Path | None, typer.Option(help="Score the masks in this folder; run no model.")
    ] = None,
    videos: Annotated[str, typer.Option(help="Only these videos, separated by commas.")] = "",
) -> None:
    """Measure J, F and J&F on a labelled set."""
    data = open_dataset(dataset, comma_separated(videos))
    if predictions is None:
        frames = sum(len(video.frames) for video in data.videos.values())
        for _ in with_progress(
            predict(Segmenter.load(model, device), data, out), "Segmenting", frames
        ):
            pass
    elif predictions.name == MASKS_FOLDER:
        predictions = predictions.parent
    queries = sum(len(video.expressions) for video in data.videos.values())
    scores = list(with_progress(score_queries(data, predictions or out), "Scoring", queries))
    labels = {"labels": MODEL_LABELLED} if data.model_labelled else {}
    named = data.root if dataset.name == META_FILE else dataset
    report = {"dataset": named.resolve().name} | labels | build_report(scores)
    out.mkdir(parents=True, exist_ok=True)
    write_report(report, out)

    table = Table(Column("category", no_wrap=True), *COLUMNS)
    for row in category_rows(report):
        table.add_row(*map(escape, row))
    rich.print(table)
    if note := caveat(report):
        print(note)
    print(f"Wrote {out / 'report.html'}")
