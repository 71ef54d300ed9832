"""What `from orvos_core import` gives: the segmenter, its cameras and streams, results, errors."""
