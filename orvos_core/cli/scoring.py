"""What `orvos eval` does once its options are checked."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import rich
import typer
from rich.markup import escape
from rich.table import Column, Table

from orvos_core.api.segmenter import Segmenter
from orvos_core.cli.common import comma_separated, with_progress
from orvos_core.datasets import Dataset, open_dataset
from orvos_core.datasets.refer import MASKS_FOLDER, META_FILE, MODEL_LABELLED
from orvos_core.files import claimed
from orvos_core.tools.evaluation import trials_report
from orvos_core.tools.evaluation.baselines import Baseline
from orvos_core.tools.evaluation.live import live_summary
from orvos_core.tools.evaluation.report import write_report
from orvos_core.tools.evaluation.run import predict
from orvos_core.tools.evaluation.scores import QueryScore, build_report, compare, score_queries
from orvos_core.tools.evaluation.tables import caveat, fault_lines, tables
from orvos_core.tools.evaluation.trials_inputs import TrialGroup, open_trials
from orvos_core.tools.evaluation.trials_run import attempt_group
from orvos_core.types.errors import OrvosError


def score_trials(
    dataset: Path, out: Path, load: Callable[[], Segmenter], root: Path | None, kinds: str
) -> None:
    with claimed(out):
        trials_report.check_free(out)
        groups = open_trials(dataset, root, comma_separated(kinds))
        _score_trials(load(), groups, out)


def score_set(
    dataset: Path,
    out: Path,
    load: Callable[[], Segmenter],
    predictions: Path | None,
    videos: str,
    names: Sequence[str],
    slowdown: float | None,
) -> None:
    """`names` are of baselines. With a `slowdown` the run is live."""
    data = open_dataset(dataset, comma_separated(videos))
    baselines = [b for b in Baseline if b.value in names]
    named = data.root if dataset.name == META_FILE else dataset
    with claimed(out):
        if predictions is None:
            _segment(load(), data, out, baselines, slowdown)
        elif predictions.name == MASKS_FOLDER:
            predictions = predictions.parent
        run = predictions or out
        report = {"dataset": named.resolve().name} | _report(data, run, baselines)
        write_report(report, data, run, out)
    _show(report)
    print(f"Wrote {out / 'report.html'}")
    if failed := fault_lines(report, "failed"):
        print(f"orvos: {'; '.join(failed)}", file=sys.stderr)
        raise typer.Exit(1)


def _report(data: Dataset, run: Path, baselines: list[Baseline]) -> dict[str, Any]:
    for b in baselines:
        if not b.folder(run).is_dir():
            raise OrvosError(f"{run} holds no masks of the baseline {b.value}")
    labels = {"labels": MODEL_LABELLED} if data.model_labelled else {}
    report: dict[str, Any] = labels | build_report(_score(data, run))
    report["baselines"] = {b.value: compare(report, _score(data, b.folder(run))) for b in baselines}
    if timing := live_summary(data, run):
        report["live"] = timing
    return report


def load_segmenter(model: str, device: str, cache: Path | None) -> Segmenter:
    if cache:
        cache.mkdir(parents=True, exist_ok=True)
    return Segmenter.load(model, device, cache)


def _score_trials(segmenter: Segmenter, groups: list[TrialGroup], out: Path) -> None:
    """Exits 1 if a model failed."""
    attempts = (attempt for group in groups for attempt in attempt_group(segmenter, group))
    count = sum(len(group.trials) for group in groups)
    report = trials_report.write_report(
        with_progress(attempts, "Trials", count), out, segmenter.settings
    )
    rich.print(trials_report.table(report), "")
    print(f"Wrote {out / trials_report.REPORT}")
    if failed := [entry for entry in report["trials"] if entry["error"]]:
        print(
            f"orvos: a model failed on {len(failed)} of {count} trials, "
            f"first on line {failed[0]['line']}: {failed[0]['error']}",
            file=sys.stderr,
        )
        raise typer.Exit(1)


def _segment(
    segmenter: Segmenter,
    data: Dataset,
    out: Path,
    baselines: list[Baseline],
    slowdown: float | None,
) -> None:
    frames = sum(len(video.frames) for video in data.videos.values())
    runs = {"Segmenting": predict(segmenter, data, out, slowdown=slowdown)}
    runs |= {f"Baseline {b.value}": predict(segmenter, data, b.folder(out), b) for b in baselines}
    for label, run in runs.items():
        for _ in with_progress(run, label, frames):
            pass


def _score(data: Dataset, run: Path) -> list[QueryScore]:
    queries = sum(len(video.expressions) for video in data.videos.values())
    return list(with_progress(score_queries(data, run), "Scoring", queries))


def _show(report: dict[str, Any]) -> None:
    for title, _, rows in tables(report):
        first, *others = rows[0]
        columns = Column(first, no_wrap=True), *(Column(name, justify="right") for name in others)
        table = Table(*columns, title=title, box=None, collapse_padding=True, pad_edge=False)
        for row in rows:
            table.add_row(*map(escape, row.values()))
        rich.print(table, "")
    for line in fault_lines(report, "refused"):
        print(line)
    if note := caveat(report):
        print(note)
