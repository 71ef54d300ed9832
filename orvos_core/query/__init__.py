"""From a sentence or JSON to a `Program`, and from a program and a scene to a `Selection`."""
