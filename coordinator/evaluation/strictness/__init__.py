"""Reads a change for what makes the project's own checks less strict, and for secrets."""
