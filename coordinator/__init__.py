"""Coordinates an executor and an independent evaluator, up to a person's approval and the merge."""

__version__ = "0.1.0"
