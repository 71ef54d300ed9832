"""Fits the networks by which tracking decides, on clips with true tracks."""
