"""Whether objects keep their ids, against the true tracks of a simulated table."""
