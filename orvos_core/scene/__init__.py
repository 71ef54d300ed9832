"""The objects in view, with the identity and the past of each."""
