"""Finds out whether the work is real and general, by reading its source and by breaking it."""
