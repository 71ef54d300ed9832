"""Reads English into a program: a trained network tags spans of words and attaches each."""
