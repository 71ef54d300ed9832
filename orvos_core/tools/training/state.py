"""What a run needs to go on exactly where it stopped, in one safetensors file."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.optim import Optimizer

from orvos_core.api.errors import OrvosError, first_line
from orvos_core.files import write_whole
from orvos_core.paper.checkpoint import Bases, read_tensors, serialise, set_weights
from orvos_core.paper.network import Network
from orvos_core.tools.training.corpus import Corpus
from orvos_core.tools.training.recipe import Recipe

VERSION = 1
FOLDER = "training"
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


class RunState:
    """Refuses, as it is made, an `out` that this run must not write to."""

    def __init__(self, out: Path, recipe: Recipe, corpus: Corpus, resume: bool) -> None:
        self._path = out / FOLDER / "state.safetensors"
        # What may not change between two sittings. The rest only affects the steps to come.
        self._identity = {
            **{f"network.{k}": v for k, v in recipe.network.model_dump(mode="json").items()},
            "sampling.strides": list(recipe.sampling.strides),
            "seed": recipe.seed,
            "max_taught_queries": recipe.max_taught_queries,
            "data": corpus.fingerprint(),
        }
        self.step = 0
        self.resumed = resume
        if resume:
            self._read_header(out)
        elif out.exists() and (not out.is_dir() or any(out.iterdir())):
            advice = "add --resume to go on with it, or " if self._path.is_file() else ""
            raise OrvosError(f"{out} already exists; {advice}choose another --out")

    def save(self, network: Network, optimizer: Optimizer, bases: Bases) -> None:
        tensors: dict[str, Tensor] = {}
        for name, weight in network.trained().items():
            moments = optimizer.state.get(weight, {})
            tensors |= {name: weight} | {f"{key}:{name}": moments[key] for key in moments}
        header = {
            "version": VERSION,
            "step": self.step,
            "identity": self._identity,
            "bases": bases.model_dump(),
        }
        write_whole(self._path, serialise(tensors, {"orvos": json.dumps(header)}))

    def restore(self, network: Network, optimizer: Optimizer, bases: Bases) -> None:
        if bases.model_dump() != self._bases:
            raise OrvosError(f"{self._path} was made with another backbone or SAM 2 of that name")
        tensors = read_tensors(self._path)
        set_weights(network, {k: t for k, t in tensors.items() if ":" not in k}, self._path)
        moments = {
            number: {key: tensors[f"{key}:{name}"].clone() for key in _MOMENTS}
            for number, name in enumerate(network.trained())
            if f"step:{name}" in tensors
        }
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})

    def _read_header(self, out: Path) -> None:
        if not self._path.is_file():
            raise OrvosError(f"there is no run to resume in {out}: {self._path} is missing")
        try:
            with safe_open(self._path, "pt") as file:
                header: dict[str, Any] = json.loads(file.metadata()["orvos"])
        except (SafetensorError, ValueError, KeyError, TypeError) as error:
            raise OrvosError(f"cannot read {self._path}: {first_line(error)}") from error
        if header["version"] != VERSION:
            raise OrvosError(
                f"{self._path} has format version {header['version']}, "
                f"and this orvos reads version {VERSION}"
            )
        for key, before in header["identity"].items():
            if (now := self._identity.get(key)) != before:
                change = "other data" if key == "data" else f"{key} {before}, not {now}"
                raise OrvosError(f"cannot resume {out}: it was trained with {change}")
        self.step, self._bases = header["step"], header["bases"]
