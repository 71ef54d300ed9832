"""Device, precision, compiling, the model hub, workers and the watchdog."""
