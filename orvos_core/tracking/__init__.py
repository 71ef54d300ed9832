"""Says which object is which, from one frame to the next. Nothing else gives ids."""
