"""Four one-slot workers against one, on PostgreSQL, with agents that sleep and idle checks.

Run it from the project's root: .venv/bin/python benchmarks/workers.py [--sprints 40]
Each side is timed from its first submission until all its sprints await approval.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.cluster.cluster import Cluster
from tests.crash import plans
from tests.support import toolchains
from tests.support.postgres import PostgresServer

BAR, MANY, SLEEP = 3.2, 4, 5


def seconds_with(workers: int, sprints: int, server: PostgresServer) -> float:
    with tempfile.TemporaryDirectory(prefix="workers-") as folder:
        os.environ.update(HOME=folder, AILANG_DATABASE_URL=server.create())
        with closing(Cluster(Path(folder))) as cluster:
            os.environ.update(cluster.variables)
            cluster.configure(f"sleep {SLEEP}; {plans.WORK}", test="true")
            api = cluster.api("api")
            for number in range(workers):
                cluster.worker(f"worker-{number}")
            for machine in cluster.machines:
                machine.ready()
            began = time.monotonic()
            for number in range(sprints):
                assert api.submit(**plans.submission(f"S{number}-P")).status == 201
            while (states := api.get("/status")["sprints"]).get("awaiting_approval") != sprints:
                assert not states.get("needs_human_review"), api.get("/pending").json
                time.sleep(0.1)
            return time.monotonic() - began


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sprints", type=int, default=40)
    sprints = parser.parse_args().sprints
    os.environ.clear()
    os.environ.update(toolchains.ENVIRONMENT)
    with closing(PostgresServer(durable=True)) as server:
        one, many = (seconds_with(workers, sprints, server) for workers in (1, MANY))
    print(f"{sprints} sprints: {one:.1f} s with 1 worker, {many:.1f} s with {MANY}")
    print(f"{one / many:.2f}x; the bar is {BAR}x")
    return int(one / many < BAR)


if __name__ == "__main__":
    sys.exit(main())
