"""Options and output that the commands share."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from orvos_core.config.queries import clean_query, is_json, printable
from orvos_core.types.errors import OrvosError

if TYPE_CHECKING:
    from orvos_core.video.reading import ReadLog

T = TypeVar("T")

Model = Annotated[str, typer.Option(help="auto, cpu, fast, gpu, a YAML profile, or a checkpoint.")]
Device = Annotated[
    str, typer.Option(help="auto, cpu, cuda, cuda:N, intel-gpu or npu. Overrides the profile's.")
]
Topic = Annotated[
    str | None, typer.Option(help="The image topic to read, where a bag has several.")
]
Encoding = Annotated[
    str | None,
    typer.Option(help="Replaces the label of a bag's images, such as mono16 for grey 16UC1."),
]


def comma_separated(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def checked_query(text: str) -> str:
    """The cleaned query. Refuses what no reasoner could read, before any model is loaded."""
    if not (query := clean_query(text)):
        raise OrvosError('the query is empty; name an object, as in --query "the red cup"')
    if is_json(query):
        from orvos_core.query.parsing import parse

        parse(query)
    return query


def report_losses(log: "ReadLog") -> None:
    """Says what of an input could not be read."""
    if log.skipped:
        count = len(log.skipped)
        print(f"Skipped {count} unreadable {'image' if count == 1 else 'images'}")
    if log.missing:
        print(printable(f"orvos: {log.missing}"), file=sys.stderr)


def with_progress(items: Iterable[T], label: str, total: int | None) -> Iterator[T]:
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    console = Console(stderr=True)
    # The bar goes when it ends, so that an error is left as the only line.
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as progress:
        yield from progress.track(items, total, description=label)
