"""Kills coordinators while they work, and then audits what they acknowledged.

    python -m tests.crash --kills 1000 --seed 1

The seed fixes the sprints and the faults that are drawn. Where a fault lands also depends on the
scheduler, so a run that fails keeps its logs.
"""

import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.crash import disk
from tests.crash.launcher import Launcher
from tests.crash.scenarios import SCENARIOS
from tests.crash.trial import describe, run_trial
from tests.support import toolchains


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.crash", description=__doc__)
    parser.add_argument("--kills", type=int, default=60, help="over all scenarios")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scenario", choices=SCENARIOS, action="append", help="default: all")
    parser.add_argument("--sabotage", action="store_true", help="do damage that each check finds")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    names = args.scenario or list(SCENARIOS)

    root = Path(tempfile.mkdtemp(prefix="crash-")).resolve()
    os.environ.clear()
    os.environ.update(toolchains.ENVIRONMENT, HOME=str(root))
    os.chdir(root)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    disk.enter_namespace()
    results = []
    with closing(Launcher()) as launcher:
        for index, name in enumerate(names):
            kills = len(range(index, args.kills, len(names)))
            results.append(run_trial(name, root / name, launcher, kills, args.seed, args.sabotage))
            if not args.json:
                print(describe(results[-1]), flush=True)
    if args.json:
        print(json.dumps(results))
    if failed := any(any(result["findings"].values()) for result in results):
        print(f"The logs are in {root}", file=sys.stderr)
    else:
        shutil.rmtree(root)
    return int(failed)


sys.exit(main())
