"""Lists and ends the pauses of providers."""

from coordinator.domain.access import Caller
from coordinator.domain.effects import JobKind
from coordinator.domain.messages import Role
from coordinator.domain.sprint import WORKING
from coordinator.domain.times import timestamp
from coordinator.queue import job_queue, job_table
from coordinator.service.context import Context
from coordinator.store import pauses, sprints
from coordinator.store.database import Transaction

# The jobs that may need a provider, and whose.
PROVIDER_JOBS: dict[JobKind, Role] = {
    "execute": "executor",
    "evaluate": "evaluator",
    "ask_evaluator": "evaluator",
}


def listing(ctx: Context) -> list[dict[str, str]]:
    """Return the providers that are paused now."""
    with ctx.db.read() as tx:
        found = pauses.active(tx).values()
    return [
        {"provider": p.account, "cause": p.cause, "until": timestamp(p.until), "reason": p.reason}
        for p in found
    ]


def resume(ctx: Context, caller: Caller) -> int:
    """End every pause, and return how many there were."""
    caller.require_admin("resume the providers")
    with ctx.db.write() as tx:
        count = len(pauses.active(tx))
        pauses.clear(tx)
        wake_waiting(tx)
    return count


def wake_waiting(tx: Transaction) -> None:
    """Make the jobs that wait for a limit due. One whose provider is still paused waits again."""
    for record in sprints.listing(tx, WORKING):
        sprint = record.sprint
        kinds = (job.kind for job in job_table.of_sprint(tx, sprint.sprint_id))
        if sprint.waits and any(kind in PROVIDER_JOBS for kind in kinds):
            job_queue.make_due(tx, sprint.sprint_id)
