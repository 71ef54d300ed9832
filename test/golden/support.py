"""The tiny models that the golden files name, and a way to compare old output with new."""

import hashlib
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

FILES = Path(__file__).parent / "files"
V0_2 = FILES / "0.2.0"
QUERIES = ("the red one", "the green one")
_REVISION = "0" * 40


def publish(folder, hub):
    """Put a folder in a Hugging Face cache, as the model `golden/<its name>`."""
    repository = hub / f"models--golden--{folder.name}"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text(_REVISION)
    return shutil.copytree(folder, repository / "snapshots" / _REVISION)


def publish_base(folder, hub):
    """Its weights come from a hash, so they take no room and depend on no random generator."""
    weights = {}
    for name, (shape, mean, spread) in json.loads((folder / "tensors.json").read_text()).items():
        noise = np.frombuffer(hashlib.shake_128(name.encode()).digest(math.prod(shape)), np.int8)
        weights[name] = (mean + spread * noise / 128).astype(np.float32).reshape(shape)
    save_file(weights, publish(folder, hub) / "model.safetensors", {"format": "pt"})


def assert_kept(old, new, where=""):
    """`new` holds every value of `old`, and may have more keys at any depth."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{where}/{key} is gone"
            assert_kept(value, new[key], f"{where}/{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{where}/{index}")
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old), where


def assert_same_types(old, new, where=""):
    """`new` has every key of `old` at any depth, with a value of the same type."""
    assert type(new) is type(old), where
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{where}/{key} is gone"
            assert_same_types(value, new[key], f"{where}/{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_same_types(*pair, f"{where}/{index}")


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def read_json(path):
    return json.loads(path.read_bytes())


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]
