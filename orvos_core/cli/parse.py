"""`orvos parse`."""

import sys
from typing import Annotated

import typer

from orvos_core.types.errors import OrvosError


def command(
    text: Annotated[str | None, typer.Argument(help="A query, in English or as JSON.")] = None,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the JSON schema of a query instead.")
    ] = False,
) -> None:
    """Print how a query is understood, as JSON that is itself a query. Loads no vision model."""
    if schema == (text is not None):
        raise OrvosError("give either a query or --schema")
    from orvos_core.query import json_form
    from orvos_core.query.parsing import parse

    if text is None:
        print(json_form.schema())
        return
    program = parse(text)
    print(json_form.to_json(program))
    print(program, file=sys.stderr)
