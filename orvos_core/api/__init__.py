"""The segmenter, its cameras and its streams, as `from orvos_core import` gives them."""
