"""A sample repository and a scripted executor for it."""
