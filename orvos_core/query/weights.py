"""The fitted weights of the presence gate and the ranker, and their file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from orvos_core.files import write_whole
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Floats

WEIGHTS_FILE = Path(__file__).with_name("ranker.safetensors")
_VERSION = "1"


@dataclass(frozen=True, eq=False)
class Weights:
    linear: Mapping[str, Mapping[str, float]]
    """For each linear model, the weight of each feature."""
    tokens: Mapping[str, int]
    geometry: Floats
    """Those tokens by the features of a box."""

    def write(self, path: Path) -> None:
        tensors = {name: _row(list(model.values())) for name, model in self.linear.items()}
        names = {name: list(model) for name, model in self.linear.items()}
        metadata = {"version": _VERSION, "features": json.dumps(names)}
        metadata["tokens"] = json.dumps(list(self.tokens))
        write_whole(path, save(tensors | {"geometry": self.geometry}, metadata))

    @classmethod
    def read(cls, path: Path) -> "Weights":
        with safe_open(path, "numpy") as file:
            metadata = file.metadata()
            if metadata["version"] != _VERSION:
                raise OrvosError(f"{path} is of version {metadata['version']}, not {_VERSION}")
            return cls(
                {
                    name: dict(zip(features, file.get_tensor(name).tolist(), strict=True))
                    for name, features in json.loads(metadata["features"]).items()
                },
                {token: row for row, token in enumerate(json.loads(metadata["tokens"]))},
                file.get_tensor("geometry"),
            )


@cache
def shipped() -> Weights:
    return Weights.read(WEIGHTS_FILE)


def _row(values: Sequence[float]) -> Floats:
    return np.array(values, np.float32)
