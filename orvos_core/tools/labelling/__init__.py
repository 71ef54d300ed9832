"""Turns recordings into a model-labelled set."""
