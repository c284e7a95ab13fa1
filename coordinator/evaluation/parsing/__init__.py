"""Readers of paths, source code, build files and test results that belong to no one language."""
