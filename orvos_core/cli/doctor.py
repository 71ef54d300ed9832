"""`orvos doctor`."""

from typing import Annotated

import typer

from orvos_core.cli.common import Device, Model


def command(
    download: Annotated[
        bool, typer.Option("--download", help="Fetch and compile the models, for use offline.")
    ] = False,
    model: Model = "auto",
    device: Device = "auto",
) -> None:
    """Say what is wrong with this install and how to mend it. Exits 1 if anything is."""
    from orvos_core.tools.doctor import Level, examine

    levels = set()
    for subject, (level, fact, remedy) in examine(model, device, download):
        levels.add(level)
        print(f"{level.value:<6}{subject:<12}{fact}" + (f"\n{'':18}{remedy}" if remedy else ""))
    if Level.FAULT in levels:
        raise typer.Exit(1)
