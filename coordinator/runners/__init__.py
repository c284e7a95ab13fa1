"""Launching agents and checks."""
