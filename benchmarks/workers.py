"""Times four one-slot workers against one, on PostgreSQL, with sleeping agents and empty checks.

Each side is timed from its first submission until all its sprints await approval.
"""

import os
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.common import TIMEOUT, Bars, argument_parser
from tests.cluster.cluster import Cluster
from tests.crash import plans
from tests.support import toolchains
from tests.support.postgres import PostgresServer

BAR, MANY, SLEEP = 3.2, 4, 5


def seconds_with(workers: int, sprints: int, sleep: int, server: PostgresServer) -> float:
    with tempfile.TemporaryDirectory(prefix="workers-") as folder:
        os.environ.update(HOME=folder, AILANG_DATABASE_URL=server.create())
        with closing(Cluster(Path(folder))) as cluster:
            os.environ.update(cluster.variables)
            cluster.configure(f"sleep {sleep}; {plans.WORK}", test="true")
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
                assert time.monotonic() < began + sprints * sleep * 2 + TIMEOUT, states
                time.sleep(0.1)
            return time.monotonic() - began


def main(tiny: bool, sprints: int) -> None:
    bars = Bars(tiny=tiny)
    sprints, sleep, most = (2, 0, 2) if tiny else (sprints, SLEEP, MANY)
    os.environ.clear()
    os.environ.update(toolchains.ENVIRONMENT)
    with closing(PostgresServer(durable=True)) as server:
        one, many = (seconds_with(workers, sprints, sleep, server) for workers in (1, most))
    bars.note(f"{sprints} sprints: {one:.1f} s with 1 worker, {many:.1f} s with {most}")
    bars.at_least(f"{most} workers against one", one / many, BAR)
    bars.exit()


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--sprints", type=int, default=40)
    main(**vars(parser.parse_args()))
