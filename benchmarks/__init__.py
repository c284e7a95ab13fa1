"""The benchmarks. Most compare two measurements of one run. `python -m benchmarks` runs all."""
