"""Training the paper's network."""
