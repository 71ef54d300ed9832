"""Labelled sets on disk. docs/datasets.md describes the layouts."""

from orvos_core.datasets.base import Dataset, Expression, Video
from orvos_core.datasets.layouts import open_dataset

__all__ = ["Dataset", "Expression", "Video", "open_dataset"]
