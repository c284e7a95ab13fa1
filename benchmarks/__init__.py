"""Ratios taken within one run. `python -m benchmarks` runs them all."""
