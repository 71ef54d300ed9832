"""The small fitted networks by which tracking decides, and their file."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from orvos_core.files import write_whole
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Floats

WEIGHTS_FILE = Path(__file__).with_name("tracking.safetensors")
_VERSION = "1"
Features = Mapping[str, Any]
"""Arrays that broadcast together, by name."""


class Perceptron(NamedTuple):
    features: Sequence[str]
    layers: Sequence[Floats]
    """Each is inputs by outputs, over a row of biases."""

    def log_odds(self, features: Features) -> Floats:
        values = stacked(features, self.features)
        x = values.reshape(-1, len(self.features))
        for number, layer in enumerate(self.layers):
            x = (np.tanh(x) if number else x) @ layer[:-1] + layer[-1]
        return x.reshape(values.shape[:-1])


def stacked(features: Features, names: Sequence[str]) -> Floats:
    """The last axis is that of the names."""
    shape = np.broadcast_shapes(*(np.shape(features[name]) for name in names))
    values = np.empty((len(names), *shape), np.float32)
    for number, name in enumerate(names):
        values[number] = features[name]
    return np.moveaxis(values, 0, -1)


def write_perceptrons(path: Path, perceptrons: Mapping[str, Perceptron]) -> None:
    tensors = {
        f"{name}.{number}": layer
        for name, one in perceptrons.items()
        for number, layer in enumerate(one.layers)
    }
    features = json.dumps({name: one.features for name, one in perceptrons.items()})
    write_whole(path, save(tensors, {"version": _VERSION, "features": features}))


@cache
def read_perceptrons(path: Path = WEIGHTS_FILE) -> dict[str, Perceptron]:
    with safe_open(path, "numpy") as file:
        metadata, keys = file.metadata(), sorted(file.keys())
        if metadata["version"] != _VERSION:
            raise OrvosError(f"{path} is of version {metadata['version']}, not {_VERSION}")
        return {
            name: Perceptron(features, [file.get_tensor(k) for k in keys if k[:-2] == name])
            for name, features in json.loads(metadata["features"]).items()
        }
