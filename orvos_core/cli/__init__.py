"""The `orvos` command. Each imports what it needs when it runs, so that --help answers at once."""

import logging
import sys
import warnings

import typer

from orvos_core.cli import (
    bench,
    demo,
    doctor,
    evaluate,
    explain,
    label,
    parse,
    segment,
    teach,
    train,
)
from orvos_core.tools.signals import stops_as_interrupts
from orvos_core.types.errors import OrvosError

app = typer.Typer(
    help="Segment whatever a sentence names, frame by frame, from the past alone.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("demo")(demo.command)
app.command("segment")(segment.command)
app.command("parse")(parse.command)
app.command("explain")(explain.command)
app.command("eval")(evaluate.command)
app.command("label")(label.command)
app.command("train")(train.command)
app.command("teach")(teach.command)
app.command("bench")(bench.command)
app.command("doctor")(doctor.command)


def main() -> None:
    # We say in one line what is wrong with an image.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    try:
        with stops_as_interrupts() as stops:
            status = app(prog_name="orvos", standalone_mode=False)
        sys.exit(128 + stops[0] if stops else status)
    except typer.TyperException as error:
        message = error.format_message()
    except OrvosError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if message:
        print(f"orvos: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(2)
