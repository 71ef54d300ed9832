"""The networks that `select` looks with. They hold no stream state."""
