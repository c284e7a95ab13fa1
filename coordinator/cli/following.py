"""`ailang coordinator logs --follow`."""

import time

from coordinator.cli import render
from coordinator.cli.client import Client
from coordinator.cli.terminal import aside, say, warn

_PAUSE = 0.2


def follow_logs(client: Client, path: str, *, quietly: bool) -> None:
    """`quietly` leaves standard output to the JSON that comes afterwards."""
    write = aside if quietly else say
    current, offset, ended = None, 0, set()
    while True:
        reply = client.get(path, run=current, offset=offset)
        for run in reply["runs"]:
            if run["id"] in ended:
                continue
            if run["id"] != current:
                write(render.run_heading(run))
            if run["log"]:
                write(run["log"].removesuffix("\n"))
            current, offset = run["id"], run["offset"]
            if run["ended_at"]:
                ended.add(current)
                write(f"== {render.run_outcome(run)}\n")
        if not reply["working"]:
            return
        if client.url is None:
            warn("No daemon is running, so nothing more will come.", "note")
            return
        time.sleep(_PAUSE)
