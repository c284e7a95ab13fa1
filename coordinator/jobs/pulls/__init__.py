"""Keeps each sprint and its pull request consistent. Every step is safe to repeat."""
