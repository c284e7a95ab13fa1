"""Readers of paths, source code, build files and test results, shared by all languages."""
