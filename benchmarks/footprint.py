"""Measures an idle daemon's CPU and memory, and their growth over many sprints.

Each sprint goes the whole way: a script executor, the built-in evaluator, an approval and a merge.
"""

import json
import shlex
import time
from dataclasses import dataclass

from benchmarks.common import (
    Bars,
    Server,
    argument_parser,
    eventually,
    sprint_file,
    temporary_installation,
)

IDLE_SECONDS = 30
# The growth allowed after the first fifth of the sprints, by when caches and pools have filled.
MEMORY_GROWTH, MORE_DESCRIPTORS = 1.05, 4
EXECUTOR = (
    "echo $AILANG_SPRINT_ID > work.txt; "
    f"echo {shlex.quote(json.dumps(sprint_file(done=True)))} "
    "> .ailang/state/sprints/sprint_$AILANG_SPRINT_ID.json"
)


@dataclass(frozen=True)
class ResourceUse:
    """The memory and the open file descriptors of a process."""

    megabytes: float
    descriptors: int

    @classmethod
    def of(cls, daemon: Server) -> "ResourceUse":
        return cls(daemon.process.memory_info().rss / 1e6, daemon.process.num_fds())


def measure_idle(bars: Bars, daemon: Server, when: str, seconds: float) -> None:
    time.sleep(min(seconds, 2))
    before = daemon.cpu_seconds()
    time.sleep(seconds)
    share = (daemon.cpu_seconds() - before) / seconds
    bars.at_most(f"idle CPU {when}", share * 100, 1, "% of a core")
    bars.at_most(f"idle memory {when}", ResourceUse.of(daemon).megabytes, 150, " MB")


def run_sprints(daemon: Server, numbers: range) -> ResourceUse:
    """Take each sprint to its merge, and return what the daemon uses afterwards."""
    client = daemon.connect()
    for number in numbers:
        sprint_id = f"B-{number}"
        client.post("/api/sprints", {"sprint_id": sprint_id, "sprint": sprint_file(done=False)})
        client.await_state(sprint_id, "awaiting_approval")
        client.post(f"/api/sprints/{sprint_id}/approve")
        client.await_state(sprint_id, "merged")
    eventually(lambda: not any(client.get("/status")["jobs"].values()))
    return ResourceUse.of(daemon)


def main(tiny: bool, sprints: int) -> None:
    fifth, idle_seconds = (1, 0.2) if tiny else (sprints // 5, IDLE_SECONDS)
    bars, usage = Bars(tiny=tiny), []
    with temporary_installation() as installation:
        installation.configure_agents(EXECUTOR, None)
        with installation.daemon() as daemon:
            measure_idle(bars, daemon, "at the start", idle_seconds)
            for end in range(fifth, 5 * fifth + 1, fifth):
                usage.append(now := run_sprints(daemon, range(end - fifth, end)))
                bars.note(f"{end} sprints: {now.megabytes:.1f} MB, {now.descriptors} descriptors")
            measure_idle(bars, daemon, f"after {end} sprints", idle_seconds)
    first, last = usage[0], usage[-1]
    span = f"from {fifth} to {end} sprints"
    bars.at_most(f"memory {span}", last.megabytes / first.megabytes, MEMORY_GROWTH)
    bars.at_most(
        f"more descriptors {span}", last.descriptors - first.descriptors, MORE_DESCRIPTORS, ""
    )
    bars.exit()


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("sprints", type=int, nargs="?", default=1000)
    main(**vars(parser.parse_args()))
