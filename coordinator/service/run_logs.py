"""The logs of a sprint's runs, whole or from where a follower left off."""

from dataclasses import asdict
from typing import Any

from coordinator.domain.access import Caller
from coordinator.domain.sprint import WORKING
from coordinator.domain.times import timestamp
from coordinator.runners.output import read_live_log, rest_of_log
from coordinator.service.context import Context
from coordinator.store import runs, spending, sprints


def logs(
    ctx: Context, caller: Caller, sprint_id: str, run_id: str | None = None, offset: int = 0
) -> dict[str, Any]:
    """Return a sprint's runs with their logs, from `offset` in the run `run_id` on.

    `working` in the result says that more is to come.
    """
    caller.require_person("read logs")
    with ctx.db.read() as tx:
        state, found = sprints.get(tx, sprint_id).sprint.state, runs.of_sprint(tx, sprint_id)
        first = next((n for n, run in enumerate(found) if run.id == run_id), 0)
        spends = {run.id: spending.of_run(tx, sprint_id, run.id) for run in found[first:]}
    shown = []
    for run in found[first:]:
        start = offset if run.id == run_id else 0
        folder = ctx.state.runs / run.id
        here = not run.ended_at and folder.exists()
        log, end = read_live_log(folder, start) if here else rest_of_log(run.log, start)
        shown.append(
            {
                **{key: value for key, value in asdict(run).items() if key != "sent"},
                "started_at": timestamp(run.started_at),
                "ended_at": run.ended_at and timestamp(run.ended_at),
                "log": log,
                "offset": end,
                "spend": spends[run.id].model_dump(),
            }
        )
    return {"runs": shown, "working": state in WORKING or any(not r.ended_at for r in found)}
