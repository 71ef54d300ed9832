"""Loading and running networks, and the paper's network itself."""
