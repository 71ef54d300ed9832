"""Runs the models for cameras and streams: epochs, pacing and workers."""
