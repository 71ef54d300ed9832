"""`orvos explain`."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orvos_core.cli.common import Device, checked_query, comma_separated
from orvos_core.types.errors import OrvosError

if TYPE_CHECKING:
    from orvos_core.video.depth import Depth


def command(
    image: Annotated[Path, typer.Argument(metavar="IMAGE")],
    query: Annotated[str, typer.Option(help="A sentence, or a program as JSON.")],
    out: Annotated[
        Path | None, typer.Option(help="A new PNG file. By default, explain-1.png and so on.")
    ] = None,
    depth: Annotated[Path | None, typer.Option(help="An aligned PNG, in millimetres.")] = None,
    intrinsics: Annotated[str, typer.Option(help="FX,FY,CX,CY, with --depth.")] = "",
    model: Annotated[str, typer.Option(help="cpu, fast, or a YAML profile for select.")] = "cpu",
    device: Device = "auto",
) -> None:
    """Draw every candidate for a query, with its score for each condition."""
    import numpy as np
    import PIL.Image

    from orvos_core.api.camera import Camera
    from orvos_core.api.segmenter import Segmenter
    from orvos_core.query.parsing import parse
    from orvos_core.query.support import check_evaluable
    from orvos_core.reasoners import Context
    from orvos_core.video.images import read_rgb

    program = parse(checked_query(query))
    names = (Path(f"explain-{number}.png") for number in itertools.count(1))
    out = out or next(name for name in names if not name.exists())
    if out.exists() or out.suffix.lower() != ".png":
        raise OrvosError(f"--out must name a new .png file, and {out} is not one")
    seen = read_rgb(image), 0, _depth(depth, intrinsics)
    check_evaluable(program.target, Camera().observe(*seen).depth)

    # These import torch, which a bad argument should not wait for.
    from orvos_core.reasoners.escalate.reasoner import EscalatingReasoner
    from orvos_core.reasoners.select.reasoner import SelectReasoner
    from orvos_core.reasoners.select.search import Search
    from orvos_core.tools.explaining import draw, lines

    segmenter = Segmenter.load(model, device)
    reasoner = segmenter.models.reasoner
    select = reasoner.select if isinstance(reasoner, EscalatingReasoner) else reasoner
    if not isinstance(select, SelectReasoner):
        raise OrvosError(f"only select can explain itself, and {model} is {segmenter.reasoner}")
    # Two looks at the same picture, so that words of motion find everything still.
    camera = Camera()
    for stamp_s in (0, 0.5):
        frame = camera.observe(seen[0], stamp_s, seen[2])
        watched = camera.scene_for(frame, segmenter.models)
    assert watched
    if watched.failure:
        raise OrvosError(f"a model failed: {watched.failure}")
    search = Search(program, select.models, select.config, itertools.count(1000))
    selection = search.select(frame, Context(watched.scene), lambda: None)
    mask = np.zeros(frame.shape, bool)
    for one in (chosen.object for chosen in selection.chosen):
        mask |= select.models.sam.outline(frame.picture, one.box) if one.mask is None else one.mask
    for text, _ in lines(selection):
        print(text)
    if select is not reasoner:
        print("This is select's own answer. A stream asks its second opinion if it is in doubt.")
    out.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(draw(frame.rgb, selection, mask)).save(out)
    print(f"Wrote {out}")


def _depth(path: Path | None, intrinsics: str) -> "Depth | None":
    from orvos_core.video.depth import Intrinsics
    from orvos_core.video.images import read_depth

    if bool(path) != bool(intrinsics):
        raise OrvosError("--depth and --intrinsics go together")
    if path is None:
        return None
    try:
        lens = Intrinsics(*map(float, comma_separated(intrinsics)))
    except (TypeError, ValueError):
        raise OrvosError(f"--intrinsics must be FX,FY,CX,CY, not {intrinsics!r}") from None
    return read_depth(path, lens)
