"""What a run needs to go on exactly where it stopped, in one safetensors file."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.optim import Optimizer

from orvos_core.files import write_whole
from orvos_core.paper.checkpoint import Bases, read_tensors, serialise, set_weights
from orvos_core.paper.network import Network
from orvos_core.tools.training.corpus import Corpus
from orvos_core.tools.training.recipe import Recipe
from orvos_core.types.errors import OrvosError, first_line

VERSION = 2
FOLDER, LABELS = "training", "labels"
"""Inside `out`. `orvos teach` keeps its labelled set in the second."""
_STATE = Path(FOLDER, "state.safetensors")
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def has_begun(out: Path) -> bool:
    return (out / _STATE).is_file()


def require_free(out: Path, advice: str = "") -> None:
    if out.exists() and (not out.is_dir() or any(p.name != LABELS for p in out.iterdir())):
        raise OrvosError(f"{out} already exists; {advice}choose another --out")


class RunState:
    """Refuses, as it is made, an `out` that this run must not write to."""

    def __init__(self, out: Path, recipe: Recipe, corpus: Corpus, resume: bool) -> None:
        self._path = out / _STATE
        self.recipe = recipe
        """The one to train by."""
        self._data = corpus.fingerprint()
        self._begun_as = VERSION
        self.step = 0
        self.resumed = resume
        if resume:
            self._read_header(out)
        else:
            require_free(out, "add --resume to go on with it, or " if has_begun(out) else "")

    @property
    def _identity(self) -> dict[str, object]:
        """What may not change between two sittings. The rest only affects the steps to come."""
        recipe = self.recipe
        return {
            **{f"network.{k}": v for k, v in recipe.network.model_dump(mode="json").items()},
            "sampling.strides": list(recipe.sampling.strides),
            "seed": recipe.seed,
            "max_taught_queries": recipe.max_taught_queries,
            "data": self._data,
        }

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
            "begun_as": self._begun_as,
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
        if header["version"] not in (1, VERSION):
            raise OrvosError(
                f"{self._path} has format version {header['version']}, "
                f"and this orvos reads 1 to {VERSION}"
            )
        self._begun_as = header.get("begun_as", 1)
        if self._begun_as == 1:
            self.recipe = _as_in_version_1(self.recipe, header["identity"])
        for key, before in header["identity"].items():
            if (now := self._identity.get(key)) != before:
                change = "other data" if key == "data" else f"{key} {before}, not {now}"
                raise OrvosError(f"cannot resume {out}: it was trained with {change}")
        self.step, self._bases = header["step"], header["bases"]


def _as_in_version_1(recipe: Recipe, identity: dict[str, Any]) -> Recipe:
    """Such a run goes on as it began, whatever the defaults and the shipped recipes now are."""
    network = {"context_change": False} | recipe.network.model_dump(exclude_unset=True)
    if recipe.is_shipped:
        network |= {name: identity[f"network.{name}"] for name in ("frame_side_px", "sam_side_px")}
    sampling = {"run_in_frames": 0, "max_shift": 0} | recipe.sampling.model_dump(exclude_unset=True)
    own = {"context_loss": 0} | recipe.model_dump(exclude_unset=True)
    return Recipe.model_validate(own | {"network": network, "sampling": sampling})
