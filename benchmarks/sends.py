"""Measures the rate of durable, authenticated sends, against an empty route. It needs wrk."""

import json
import shutil
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.common import (
    MAIL,
    Bars,
    Installation,
    Server,
    argument_parser,
    ms,
    temporary_installation,
)

HERE = Path(__file__).parent
CONNECTIONS, SECONDS, ROUNDS = 32, 2, 5


@dataclass(frozen=True)
class LoadResult:
    """The totals of one run of wrk, and the CPU seconds that the server used for it."""

    requests: int
    seconds: float
    errors: int
    p99: float
    cpu: float

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


def run_load(
    wrk: list[str], installation: Installation, server: Server, token: str, *, keys: bool = False
) -> LoadResult:
    """Send messages with wrk. With `keys`, each has its own idempotency key."""
    before = server.cpu_seconds()
    output = installation.run(
        *(*wrk, "-t1", "-s", str(HERE / "sends.lua")),
        *(f"{server.url}/api/messages", "--", token, json.dumps(MAIL), "acknowledged"),
        uuid.uuid4().hex if keys else "",
    )
    return LoadResult(**json.loads(output.splitlines()[-1]), cpu=server.cpu_seconds() - before)


def summary(results: list[LoadResult]) -> str:
    return (
        f"{median(b.rate for b in results):,.0f}/s, p99 {ms(median(b.p99 for b in results))}, "
        f"{ms(median(b.cpu / b.requests for b in results))} of CPU each"
    )


def main(tiny: bool) -> None:
    program = shutil.which("wrk") or sys.exit("This needs wrk, which .ci/tools installs.")
    # In a tiny run on a busy machine, a slow reply must not count as an error.
    load = ["-c2", "-d1s", "--timeout=60s"] if tiny else [f"-c{CONNECTIONS}", f"-d{SECONDS}s"]
    wrk = [program, *load]
    bars = Bars(tiny=tiny)
    with temporary_installation() as installation:
        with (
            installation.daemon() as daemon,
            installation.server(sys.executable, str(HERE / "empty_route.py")) as baseline,
        ):
            agent = daemon.connect().post("/api/tokens", {"name": "sprint-executor"})["token"]
            # The baseline prints its address before it serves, and a tiny run is short.
            baseline.connect().send()
            sides = {
                "empty route": lambda: run_load(wrk, installation, baseline, daemon.token),
                "admin token": lambda: run_load(wrk, installation, daemon, daemon.token),
                "agent token": lambda: run_load(wrk, installation, daemon, agent),
                "agent token and keys": lambda: run_load(
                    wrk, installation, daemon, agent, keys=True
                ),
            }
            rounds = [
                {name: side() for name, side in sides.items()} for _ in range(1 if tiny else ROUNDS)
            ]
        acknowledged = (installation.folder / "acknowledged").read_text().split()
        stored = {row[0] for row in installation.query("SELECT id FROM messages")}
    for name in sides:
        bars.note(f"{name}: {summary([each[name] for each in rounds])}")
    for name in list(sides)[1:]:
        ratio = median(each[name].rate / each["empty route"].rate for each in rounds)
        bars.at_least(f"sends with the {name} against the empty route", ratio, 0.30)
    errors = sum(one.errors for each in rounds for one in each.values())
    bars.require(f"{errors} errors", errors == 0)
    answered = sum(each[name].requests for each in rounds for name in list(sides)[1:])
    kept = len(stored.intersection(acknowledged))
    bars.require(f"{kept:,} of {answered:,} acknowledged sends are stored", kept == answered)
    bars.exit()


if __name__ == "__main__":
    main(**vars(argument_parser(__doc__).parse_args()))
