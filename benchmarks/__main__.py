"""Runs every benchmark that has a bar, or those that are named. Exits 1 if any misses."""

import subprocess
import sys

ALL = ("sends", "claim", "handoff", "command", "scale", "workers", "footprint")

missed = []
for name in sys.argv[1:] or ALL:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        missed.append(name)
sys.exit(f"\nMissed or failed: {', '.join(missed)}" if missed else 0)
