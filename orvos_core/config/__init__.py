"""Settings, the profiles that hold them, and the limits on a query."""
