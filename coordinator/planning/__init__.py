"""Reads the draft that a planner leaves in its clone, and checks it by parsing and running."""
