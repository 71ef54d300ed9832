"""`orvos train`."""

import os
from collections import deque
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from orvos_core.cli.common import comma_separated, with_progress
from orvos_core.config.queries import listed
from orvos_core.files import claimed

if TYPE_CHECKING:
    from orvos_core.tools.training.corpus import Corpus
    from orvos_core.tools.training.recipe import Recipe

_PRINT_EVERY = 10
_RANK_VARIABLES = ("RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK")
"""Where accelerate reads a process's number from."""


def command(
    recipe_file: Annotated[
        Path, typer.Argument(metavar="RECIPE", help="cpu, gpu, paper, or a YAML file.")
    ],
    data: Annotated[list[Path], typer.Option(help="One or more labelled sets to train on.")],
    out: Annotated[Path, typer.Option(help="A new folder for the checkpoint.")],
    more_data: Annotated[list[Path] | None, typer.Argument(metavar="DATASET", hidden=True)] = None,
    hold_out: Annotated[
        str, typer.Option(help="Validate on these videos of --data, separated by commas.")
    ] = "",
    val: Annotated[list[Path] | None, typer.Option(help="Validate on this set.")] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Train to this step, not the recipe's last.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last save in --out.")
    ] = False,
) -> None:
    """Train the paper's model, and write a checkpoint that --model loads."""
    from orvos_core.datasets import open_dataset
    from orvos_core.tools.training.corpus import Corpus
    from orvos_core.tools.training.recipe import read_recipe

    if more_data and val:
        raise typer.BadParameter("beside --val, give each set its own --data or --val")
    recipe = read_recipe(recipe_file)
    recipe = recipe.model_copy(update={"steps": steps or recipe.steps})
    corpus = Corpus.split(
        [open_dataset(path) for path in (*data, *(more_data or ()))],
        recipe.hold_out_share,
        comma_separated(hold_out),
        [open_dataset(path) for path in val or ()],
    )
    # The processes of one launch share `out`, and the first claims it for them all.
    rank = next((os.environ[name] for name in _RANK_VARIABLES if name in os.environ), "0")
    with claimed(out) if rank in ("0", "-1") else nullcontext():
        train(recipe, corpus, out, resume)


def train(recipe: "Recipe", corpus: "Corpus", out: Path, resume: bool) -> None:
    # These take seconds to import, which a mistyped path should not wait for.
    from orvos_core.tools.training.state import RunState
    from orvos_core.tools.training.trainer import Trainer

    state = RunState(out, recipe, corpus, resume)
    reels = corpus.trained_on + corpus.validation
    for reel in with_progress(reels, "Checking the data", len(reels)):
        reel.dataset.check(reel.name)
    trainer = Trainer(corpus, out, state)
    reports = trainer.run()
    if not trainer.is_main:
        list(reports)
        return

    print(f"Training on {len(corpus.trained_on)} videos, {len(corpus.validation)} held out.")
    taught = trainer.card.queries
    if unshown := taught and sorted(corpus.queries.difference(taught)):
        print(f"No mask shows a target for {listed(unshown)}, which the checkpoint will refuse.")
    losses: deque[float] = deque(maxlen=_PRINT_EVERY)
    for step, loss, scores in with_progress(reports, "Training", recipe.steps - state.step):
        losses.append(loss)
        if scores or step % _PRINT_EVERY == 0:
            figures = "".join(f", held-out {name} {value:.3f}" for name, value in scores.items())
            print(f"step {step}: loss {fmean(losses):.3f}{figures}", flush=True)
    answers = (
        "queries about what it was shown"
        if taught is None
        else f"its {len(taught)} taught queries and their paraphrases"
    )
    print(f"Wrote {out} at step {state.step}. It answers {answers}.")
