"""Bridges between the reasoner's answers: SAM 2's tracker, and motion carry between its steps."""
