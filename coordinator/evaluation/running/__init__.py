"""Runs a repository's commands in clean checkouts, and collects what they report."""
