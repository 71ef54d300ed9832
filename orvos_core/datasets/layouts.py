"""Tells the layouts apart."""

from collections.abc import Sequence
from pathlib import Path

from orvos_core.datasets.base import Dataset, choose
from orvos_core.datasets.files import read_json, validate
from orvos_core.datasets.refer import META_FILE, Meta, ReferDataset, is_model_labelled
from orvos_core.errors import OrvosError


def open_dataset(path: Path, only: Sequence[str] = ()) -> Dataset:
    """The set at a folder or a JSON file, with all its videos or `only` those named."""
    meta = path if path.is_file() else path / META_FILE
    if not meta.is_file():
        raise OrvosError(f"{path} is not a dataset: it has no {META_FILE}")
    content = read_json(meta)
    model_labelled = is_model_labelled(meta, content)
    videos = choose(meta, validate(meta, Meta, content).videos, only)
    return ReferDataset(meta.parent, videos, model_labelled)
