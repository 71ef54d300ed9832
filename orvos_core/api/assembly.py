"""Loads the reasoner and the tracker that a profile asks for."""

import hashlib

from orvos_core.api.models import LoadedModels
from orvos_core.config.profiles import Profile
from orvos_core.perception.models import PerceptionModels
from orvos_core.perception.tracking.encoder import Sam2Base
from orvos_core.perception.tracking.sam2 import Sam2
from orvos_core.reasoners.ground.budget import SMALLEST, largest_that_fits
from orvos_core.reasoners.ground.loading import load_ground
from orvos_core.reasoners.select.reasoner import SelectReasoner
from orvos_core.runtime.device import Runtime
from orvos_core.runtime.hub import locate, on_disk


def assemble(profile: Profile, runtime: Runtime) -> LoadedModels:
    profile = choose_reasoner(profile, runtime)
    if profile.checkpoint:
        return _learned(profile, profile.checkpoint, runtime)
    # The budget is checked against the memory that is free before anything is loaded.
    ground = load_ground(profile.ground, runtime) if profile.reasoner == "ground" else None
    base = Sam2Base(profile.tracker.model, profile.tracker.side_px, runtime)
    sam = Sam2(base, profile.tracker)
    if runtime.compiled:
        sam.warm_up()
    if ground:
        return LoadedModels(profile, ground, sam)
    models = PerceptionModels.load(profile.select, runtime, sam)
    if runtime.compiled:
        models.warm_up()
    select = SelectReasoner(profile.select, models)
    return LoadedModels(profile, select, sam, select.detect)


def choose_reasoner(profile: Profile, runtime: Runtime) -> Profile:
    """The profile with its reasoner named, and for `ground` its model."""
    if profile.checkpoint or profile.reasoner == "select":
        return profile.model_copy(update={"reasoner": "learned"} if profile.checkpoint else {})
    model = profile.ground.model
    if not model and runtime.device.type == "cuda":
        model = largest_that_fits(profile.ground, runtime)
    if not model and profile.reasoner == "auto":
        return profile.model_copy(update={"reasoner": "select"})
    ground = profile.ground.model_copy(update={"model": model or SMALLEST})
    return profile.model_copy(update={"reasoner": "ground", "ground": ground})


def _learned(profile: Profile, checkpoint: str, runtime: Runtime) -> LoadedModels:
    # peft is slow to import, and only checkpoints need it.
    from orvos_core.paper.checkpoint import CARD, WEIGHTS, load_checkpoint, read_card
    from orvos_core.reasoners.learned import LearnedReasoner

    folder = locate(checkpoint)
    card = read_card(folder)
    network = load_checkpoint(folder, card, runtime)
    digest = hashlib.sha256(b"".join((folder / name).read_bytes() for name in (CARD, WEIGHTS)))
    shared = {"model": card.network.sam, "side_px": card.network.sam_side_px}
    profile = profile.model_copy(update={"tracker": profile.tracker.model_copy(update=shared)})
    sam = Sam2(network.sam, profile.tracker)
    if runtime.compiled:
        sam.warm_up()
    return LoadedModels(profile, LearnedReasoner(network, card), sam, weights=digest.hexdigest())


def model_names(profile: Profile) -> list[str]:
    """All that a profile loads, once its reasoner is chosen."""
    if profile.checkpoint:
        from orvos_core.paper.checkpoint import read_card

        folder = on_disk(profile.checkpoint)
        network = folder and read_card(folder).network
        return [profile.checkpoint, *((network.backbone, network.sam) if network else ())]
    select, ground = profile.select, profile.ground
    if profile.reasoner == "ground":
        own = [None if ground.server else ground.model]
    else:
        own = [select.detector, select.finder, select.matcher, select.judge]
        own.append(select.zero_shot_detector)
    return [profile.tracker.model, *filter(None, own)]
