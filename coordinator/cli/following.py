"""Follows a sprint's logs and history while it runs."""

import time
from collections.abc import Callable
from typing import Any

from coordinator.cli import render
from coordinator.cli.client import Client, sprint_path
from coordinator.cli.terminal import StatusLine, print_stderr, print_text, warn

_PAUSE = 0.2
_WORKING = ("implementing", "evaluating", "merging")


def follow_logs(client: Client, path: str, *, quietly: bool) -> None:
    """Print a sprint's logs until it stops working.

    `quietly` prints them to standard error, and leaves standard output to the JSON that comes
    afterwards.
    """
    write = print_stderr if quietly else print_text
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
    """Reads the last line that a sprint's running job has printed."""

    def __init__(self, client: Client, sprint_id: str) -> None:
        self._client = client
        self._path = f"{sprint_path(sprint_id)}/logs"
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


def follow_sprint(
    client: Client,
    sprint_id: str,
    write: Callable[[str], None],
    states: tuple[str, ...] = _WORKING,
    after: int = 0,
    status: StatusLine | None = None,
) -> Any:
    """Write each event of a sprint while it is in one of `states`, and return the sprint."""
    wait, path, tail = 0.0, sprint_path(sprint_id), LogTail(client, sprint_id)
    while True:
        sprint = client.get(path)
        # A merge that waits for the forge may wait for a person.
        over = sprint["state"] not in states or _waits_for_forge(sprint)
        if status and status.live and not over:
            status.show(f"Round {sprint['round']}: {tail.last_line() or sprint['waiting_for']}")
        for entry in client.get(f"{path}/history", after=after, wait=0 if over else wait)["events"]:
            write(render.event(entry))
            after = entry["id"]
        if over:
            return sprint
        wait = 0.5 if status and status.live else 30


def _waits_for_forge(sprint: render.Fields) -> bool:
    if "waiting_on" in sprint:
        return bool(sprint["waiting_on"] == "forge")
    # An older daemon has no such field. There, a pull request that waits to merge has a reason.
    return sprint["state"] == "merging" and bool(sprint["pull_request"] and sprint["reason"])
