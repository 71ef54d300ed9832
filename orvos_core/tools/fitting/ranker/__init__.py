"""Fits the weights of the presence gate and the ranker."""
