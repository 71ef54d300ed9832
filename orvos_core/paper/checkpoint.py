"""A checkpoint: the trained weights, and a card that names the base models they belong to."""

import hashlib
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from orvos_core.config.base import Settings, validate
from orvos_core.datasets.files import read_json
from orvos_core.files import write_whole
from orvos_core.paper.backbones import BACKBONES
from orvos_core.paper.limits import Limits
from orvos_core.paper.network import Network
from orvos_core.paper.settings import NetworkConfig
from orvos_core.runtime.device import Runtime
from orvos_core.types.errors import OrvosError, first_line

VERSION = 2
CARD, WEIGHTS = "orvos.json", "weights.safetensors"
_LIMITS = "limits."
_FINGERPRINT_VALUES = 65536


class Bases(Settings):
    """Tells the base models from others of the same name and shape."""

    backbone_kind: str
    backbone: str
    sam: str

    @classmethod
    def of(cls, network: Network) -> "Bases":
        words = network.backbone.language.get_input_embeddings().weight
        return cls(
            backbone_kind=network.backbone.kind,
            backbone=_fingerprint(words),
            sam=_fingerprint(network.sam.model.network.mask_decoder.upscale_conv1.weight),
        )


class Card(Settings):
    version: int = VERSION
    network: NetworkConfig
    bases: Bases
    queries: tuple[str, ...] | None
    """All that it was taught, or None if it was taught enough to be asked anything."""
    nouns: tuple[str, ...] | None = None
    """In place of `queries`, the kinds of thing that they spoke of."""
    step_range_s: tuple[float, float]
    """The shortest and longest time between two steps in training."""
    model_labelled: bool


def save_checkpoint(folder: Path, card: Card, network: Network, limits: Limits) -> None:
    """Each file appears whole, the card last. One run's card never changes, so they always fit."""
    tensors = {**network.trained(), **{_LIMITS + k: t for k, t in limits.tensors().items()}}
    write_whole(folder / WEIGHTS, serialise(tensors))
    write_whole(folder / CARD, (card.model_dump_json(indent=1) + "\n").encode())


def serialise(tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    return save({name: t.detach().cpu().contiguous() for name, t in tensors.items()}, metadata)


def read_card(folder: Path) -> Card:
    path = folder / CARD
    if not path.is_file():
        raise OrvosError(f"{folder} is not a checkpoint: it has no {CARD}")
    fields = read_json(path)
    if isinstance(fields, dict) and (version := fields.get("version")) != VERSION:
        if version != 1:
            raise OrvosError(
                f"{path} has format version {version}, and this orvos reads 1 to {VERSION}"
            )
        if isinstance(fields.get("network"), dict):
            fields["network"] = {"context_change": False} | fields["network"]
    card = validate(path, Card, fields)
    if (kind := card.bases.backbone_kind) not in BACKBONES:
        raise OrvosError(f"{path} is for a {kind} backbone, not {' or '.join(BACKBONES)}")
    return card


def load_checkpoint(folder: Path, card: Card, runtime: Runtime) -> tuple[Network, Limits]:
    weights = read_tensors(folder / WEIGHTS)
    network = Network(card.network, runtime)
    found = Bases.of(network)
    for part, label in (("backbone", "backbone"), ("sam", "SAM 2")):
        if getattr(found, part) != getattr(card.bases, part):
            raise OrvosError(
                f"{folder} was trained on another {label} than {getattr(card.network, part)}"
            )
    names = [name for name in weights if name.startswith(_LIMITS)]
    limits = {n.removeprefix(_LIMITS): weights.pop(n).to(runtime.device, copy=True) for n in names}
    set_weights(network, weights, folder / WEIGHTS)
    return network, Limits.from_tensors(limits)


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise OrvosError(f"cannot read {path}: {first_line(error)}") from error


def set_weights(network: Network, weights: dict[str, Tensor], source: Path) -> None:
    trained = network.trained()
    for name in sorted(trained.keys() | weights.keys()):
        if name not in trained or name not in weights or trained[name].shape != weights[name].shape:
            raise OrvosError(f"{source} does not fit the network's settings, from {name} on")
    network.load_state_dict(weights, strict=False)


def _fingerprint(weight: Tensor) -> str:
    # Rounded to bfloat16, it is the same in every precision.
    values = weight.detach().flatten()[:_FINGERPRINT_VALUES].bfloat16().view(torch.int16)
    return hashlib.sha256(values.cpu().numpy().tobytes()).hexdigest()[:16]
