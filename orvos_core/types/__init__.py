"""Results, errors, boxes and surfaces: what every layer may import."""
