"""The training-free reasoner: a detector proposes, a small VLM judges, geometry decides."""
