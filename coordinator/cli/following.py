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


class LogTail:
    """The last thing that a sprint's running job has printed."""

    def __init__(self, client: Client, sprint_path: str) -> None:
        self._client = client
        self._path = f"{sprint_path}/logs"
        self._run: str | None = None
        self._offset = 0
        self._line = ""

    def last_line(self) -> str:
        for run in self._client.get(self._path, run=self._run, offset=self._offset)["runs"][-1:]:
            line = run["log"].strip().rpartition("\n")[2] or (
                self._line if run["id"] == self._run else ""
            )
            self._run, self._offset = run["id"], run["offset"]
            self._line = "" if run["ended_at"] else line
        return self._line
