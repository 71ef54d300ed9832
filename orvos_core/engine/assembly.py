"""Loads the reasoner and the tracker that a profile asks for."""

import hashlib
import threading
from typing import Any

from threadpoolctl import threadpool_limits

from orvos_core.config.profiles import Profile
from orvos_core.engine.models import LoadedModels
from orvos_core.perception.models import PerceptionModels
from orvos_core.query.parsing import parse
from orvos_core.reasoners import Reasoner
from orvos_core.reasoners.escalate.reasoner import EscalatingReasoner
from orvos_core.reasoners.fallback import FallbackReasoner
from orvos_core.reasoners.ground.budget import SMALLEST, largest_that_fits
from orvos_core.reasoners.ground.loading import load_ground
from orvos_core.reasoners.select.reasoner import SelectReasoner
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.hub import locate, on_disk
from orvos_core.tracking.sam2.encoder import Sam2Base
from orvos_core.tracking.sam2.model import Sam2
from orvos_core.types.errors import OrvosError


def assemble(profile: Profile, runtime: Runtime) -> LoadedModels:
    profile = choose_reasoner(profile, runtime)
    if profile.checkpoint:
        return _learned(profile, profile.checkpoint, runtime)
    # The budget is checked against the memory that is free before anything is loaded.
    escalates = profile.escalate is True
    ground = load_ground(profile.ground, runtime, escalates) if profile.uses_ground else None
    base = Sam2Base(profile.tracker.model, profile.tracker.side_px, runtime)
    sam = Sam2(base, profile.tracker)
    if ground and not escalates:
        _warm_up(sam, runtime)
        return LoadedModels(profile, ground, sam)
    select = _select(profile, runtime, sam)
    if ground:
        return LoadedModels(profile, EscalatingReasoner(select, ground), sam, select.detect)
    return LoadedModels(profile, select, sam, select.detect)


def _select(profile: Profile, runtime: Runtime, sam: Sam2) -> SelectReasoner:
    """Warms the tracker up too."""
    meanwhile = sam.warm_up if runtime.uses_openvino else tuple
    models = PerceptionModels.load(profile.select, runtime, sam, meanwhile)
    if not runtime.uses_openvino:  # torch.compile starts again after each new class of model.
        _warm_up(sam, runtime)
    # The first sentence loads the reader, which can go on beside the first frame.
    threading.Thread(target=parse, args=["the red cups"], name="orvos-reader").start()
    # NumPy's idle threads spin after each product, and slow the next network by half.
    threadpool_limits(1, "blas")
    return SelectReasoner(profile.select, models)


def choose_reasoner(profile: Profile, runtime: Runtime) -> Profile:
    """The profile with `reasoner` and `escalate` decided, and `ground.model` where it is used."""
    named, is_auto = profile.ground.model, profile.reasoner == "auto"

    def chosen(reasoner: str, model: str | None = named, escalate: bool = False) -> Profile:
        ground = profile.ground.model_copy(update={"model": model})
        settings = {"reasoner": reasoner, "escalate": escalate, "ground": ground}
        return profile.model_copy(update=settings)

    def fitting(with_select: bool) -> str | None:
        is_gpu = runtime.device.type == "cuda"
        return largest_that_fits(profile.ground, runtime, with_select) if is_gpu else None

    if profile.checkpoint:
        return chosen("learned")
    if profile.escalate is True:
        if not (model := named or fitting(with_select=True)):
            raise OrvosError(
                f"escalate needs a second model, and {runtime} has no GPU room for one beside "
                "select; name a ground.server or a ground.model, or set escalate to false"
            )
        return chosen("select", model, escalate=True)
    if profile.reasoner == "ground" or (is_auto and named):
        return chosen("ground", named or fitting(with_select=False) or SMALLEST)
    if is_auto and profile.escalate == "auto" and (model := fitting(with_select=True)):
        return chosen("select", model, escalate=True)
    return chosen("select")


def _learned(profile: Profile, checkpoint: str, runtime: Runtime) -> LoadedModels:
    # peft is slow to import, and only checkpoints need it.
    from orvos_core.paper.checkpoint import CARD, WEIGHTS, load_checkpoint, read_card
    from orvos_core.reasoners.learned import LearnedReasoner

    folder = locate(checkpoint)
    card = read_card(folder)
    network, limits = load_checkpoint(folder, card, runtime)
    network.merge_lora()
    digest = hashlib.sha256(b"".join((folder / name).read_bytes() for name in (CARD, WEIGHTS)))
    shared = {"model": card.network.sam, "side_px": card.network.sam_side_px}
    profile = profile.model_copy(update={"tracker": profile.tracker.model_copy(update=shared)})
    sam = Sam2(network.sam, profile.tracker)
    reasoner: Reasoner[Any] = LearnedReasoner(network, card, limits)
    if profile.fallback:
        select = _select(profile, runtime, sam)
        reasoner = FallbackReasoner(reasoner, select, select.detect, profile.select)
    else:
        _warm_up(sam, runtime)
    return LoadedModels(profile, reasoner, sam, weights=digest.hexdigest())


def _warm_up(sam: Sam2, runtime: Runtime) -> None:
    if runtime.compiled:
        sam.warm_up()


def model_names(profile: Profile) -> list[str]:
    """All that a profile loads, once its reasoner is chosen."""
    select, ground = profile.select, profile.ground
    names: list[str | None] = [profile.checkpoint or profile.tracker.model]
    if profile.checkpoint and (folder := on_disk(profile.checkpoint)):
        from orvos_core.paper.checkpoint import read_card

        network = read_card(folder).network
        names += [network.backbone, network.sam]
    if profile.reasoner == "select" or profile.fallback:
        names += [select.detector, select.finder, select.matcher, select.judge]
        names.append(select.zero_shot_detector)
    if profile.uses_ground and not ground.server:
        names.append(ground.model)
    return list(filter(None, names))
