"""Turns an English phrase into a `Query`."""
