"""Fits the reader, from the labelled sentences in data/reader and generated ones."""
