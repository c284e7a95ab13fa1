"""Runs every benchmark, or those that are named. Exits 1 if one fails or misses a bar."""

import pkgutil
import subprocess
import sys
from pathlib import Path

from benchmarks.common import argument_parser

# Every other module of this package is a benchmark.
HELPERS = ("__main__", "empty_route", "common")


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    benchmarks = [module.name for module in modules if module.name not in HELPERS]
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(benchmarks)}")
    arguments = parser.parse_args()
    options = ["--tiny"] if arguments.tiny else []
    failed = []
    for name in arguments.names or benchmarks:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options]).returncode:
            failed.append(name)
    sys.exit(f"\nMissed or failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
