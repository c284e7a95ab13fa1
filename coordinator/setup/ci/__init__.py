"""Reads which commands a project's CI and task runners run. Nothing here runs them."""
