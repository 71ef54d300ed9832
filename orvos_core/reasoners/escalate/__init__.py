"""`select`, with `ground` as a second opinion on what it refuses or doubts."""
