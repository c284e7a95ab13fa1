"""Keeps a sprint and its pull request in step. All of it is safe to repeat."""
