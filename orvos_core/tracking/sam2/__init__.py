"""SAM 2, driven one frame at a time."""
