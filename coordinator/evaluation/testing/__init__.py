"""Finds what the work did to the tests, and tries by running whether that hides a failure."""
