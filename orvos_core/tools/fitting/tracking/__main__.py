"""python -m orvos_core.tools.fitting.tracking CLIPS_FOLDER"""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import typer

from orvos_core.datasets.tracked import clips_in
from orvos_core.tools.fitting.tracking.replaying import replayed
from orvos_core.tools.fitting.tracking.training import Examples, fitted
from orvos_core.tracking.perceptron import WEIGHTS_FILE, Perceptron, write_perceptrons

_ROUNDS = 2
"""The truth makes the links in the first. Later ones show a fit its own mistakes."""


def main(folder: Path, out: Path = WEIGHTS_FILE) -> None:
    """Fit on every clip of the folder. The networks' outputs are kept in it."""
    if not (clips := clips_in(folder)):
        raise typer.BadParameter(f"{folder} has no clips")
    os.environ["OMP_NUM_THREADS"] = "1"
    perceptrons: dict[str, Perceptron] = {}
    every: list[dict[str, Examples]] = []
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for number in range(_ROUNDS):
            every += pool.map(partial(replayed, perceptrons=perceptrons, seed=number), clips)
            perceptrons = {name: fitted(name, [one[name] for one in every]) for name in every[0]}
    write_perceptrons(out, perceptrons)


if __name__ == "__main__":
    typer.run(main)
