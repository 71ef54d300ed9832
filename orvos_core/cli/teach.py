"""`orvos teach`."""

from pathlib import Path
from typing import Annotated

import rich
import typer

from orvos_core.cli import label, train
from orvos_core.cli.common import Device, Encoding, Topic, with_progress
from orvos_core.config.queries import shortened
from orvos_core.files import claimed
from orvos_core.types.errors import OrvosError


def command(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="RECORDING...", help="Videos, bags, or folders of images."),
    ],
    out: Annotated[Path, typer.Option(help="Folder for the checkpoint. Run again to resume.")],
    query: Annotated[
        list[str] | None, typer.Option(help="What to teach. Repeat it for several.")
    ] = None,
    auto: label.Auto = False,
    model: Annotated[str, typer.Option(help="The teacher: a profile or a checkpoint.")] = "auto",
    device: Device = "auto",
    recipe_file: Annotated[
        Path, typer.Option("--recipe", help="cpu, gpu, paper, or a YAML file.")
    ] = Path("cpu"),
    steps: Annotated[
        int | None, typer.Option(min=1, help="Train to this step, not the recipe's last.")
    ] = None,
    fps: label.Fps = label.DEFAULT_FPS,
    topic: Topic = None,
    encoding: Encoding = None,
    clip_frames: label.ClipFrames = label.DEFAULT_CLIP_FRAMES,
) -> None:
    """Label recordings, train a checkpoint on most of them, and score it on the rest."""
    queries = label.checked_inputs(sources, query, auto)
    from orvos_core.api.segmenter import Segmenter
    from orvos_core.datasets import open_dataset
    from orvos_core.tools import teaching
    from orvos_core.tools.labelling.run import SHEETS
    from orvos_core.tools.training.recipe import read_recipe
    from orvos_core.tools.training.state import LABELS, has_begun, require_free

    recipe = read_recipe(recipe_file)
    recipe = recipe.model_copy(update={"steps": steps or recipe.steps})
    with claimed(out):
        if not ((out / LABELS).is_dir() and has_begun(out)):
            require_free(out)
        sampling = {"fps": fps, "clip_frames": clip_frames, "auto": auto}
        with claimed(out / LABELS):
            is_whole = label.label(
                sources, queries, out / LABELS, model, device, sampling, topic, encoding
            )
        corpus = teaching.split(open_dataset(out / LABELS))
        taught = corpus.taught(len(corpus.queries)) or ()
        if untaught := [text for text in queries if text not in taught]:
            raise OrvosError(
                f"no sure label shows {shortened(untaught[0])!r}: see "
                f"{out / LABELS / SHEETS}, then reword it and choose another --out"
            )
        train.train(recipe, corpus, out, resume=has_begun(out))
        figures = {}
        for role, name in (("Pupil", str(out.resolve())), ("Teacher", model)):
            exam = teaching.Exam(corpus.validation)
            for _ in with_progress(exam.sit(Segmenter.load(name, device)), role, exam.frames):
                pass
            figures[role] = exam
    rich.print(teaching.report(corpus, figures))
    print(f"Check the labels in {out / LABELS / SHEETS}, then use --model {out}")
    if not is_whole:
        raise typer.Exit(1)
