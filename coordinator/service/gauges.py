"""The figures that an operator watches, read in one transaction."""

from dataclasses import dataclass

from coordinator.domain.access import Caller
from coordinator.domain.sprint import State
from coordinator.queue import job_table
from coordinator.service.context import Context
from coordinator.store import inbox, pull_records, spending, sprints

# Anyone can make up an inbox, and each would be a time series for good.
OTHER_INBOXES = "(other)"


@dataclass(frozen=True)
class Gauges:
    """The current values of the metrics that are read from the database."""

    sprints: dict[str, int]
    jobs: dict[str, int]
    oldest_due_seconds: float
    unread: dict[str, int]
    pulls_behind: int
    spend_today_usd: float


def read(ctx: Context, caller: Caller) -> Gauges:
    caller.require_person("read the metrics")
    with ctx.db.read() as tx:
        jobs, counts, mail = job_table.counts(tx), sprints.counts(tx), inbox.unread_counts(tx)
        behind = pull_records.out_of_date(tx, ctx.settings.forges)
        today = spending.of_day(tx, tx.now)
    unread = {name: mail.get(name, 0) for name in ctx.settings.inboxes}
    return Gauges(
        sprints={state.value: counts.get(state, 0) for state in State if state is not State.NEW},
        jobs={"waiting": jobs.waiting, "running": jobs.running},
        oldest_due_seconds=jobs.oldest_due_seconds,
        unread={**unread, OTHER_INBOXES: sum(mail.values()) - sum(unread.values())},
        pulls_behind=len(behind),
        spend_today_usd=today.known_cost_usd,
    )
