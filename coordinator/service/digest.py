"""The digest: which sprints need a person, which run, which have ended, and what it cost."""

from coordinator.domain.access import Caller
from coordinator.domain.report import Value
from coordinator.domain.spending import Spend
from coordinator.domain.sprint import NEEDS_PERSON, OPEN, State
from coordinator.domain.times import timestamp
from coordinator.service import views
from coordinator.service.context import Context
from coordinator.service.views import SprintView
from coordinator.store import spending, sprints


class Digest(Value):
    """The sprints by group, and the spend since `since`."""

    since: str
    needs_person: list[SprintView]
    running: list[SprintView]
    merged: list[SprintView]
    cancelled: list[SprintView]
    spend: Spend


def digest(ctx: Context, caller: Caller, age: float) -> Digest:
    """Return all open sprints, and the ended sprints and the spend of the last `age` seconds."""
    caller.require_person("read the digest")
    still_open = views.listing(ctx, caller, OPEN)[::-1]
    with ctx.db.read() as tx:
        start = max(tx.now - age, 0)
        finals = (State.MERGED, State.APPROVED, State.CANCELLED)
        ended_ids, spend = sprints.changed_since(tx, finals, start), spending.since(tx, start)
    ended = [views.sprint(ctx, caller, sprint_id) for sprint_id in ended_ids]
    return Digest(
        since=timestamp(start),
        needs_person=[view for view in still_open if view.state in NEEDS_PERSON],
        running=[
            view.model_copy(
                update={"next_commands": [f"ailang coordinator logs -f {view.sprint_id}"]}
            )
            for view in still_open
            if view.state not in NEEDS_PERSON
        ],
        merged=[view for view in ended if view.state is not State.CANCELLED],
        cancelled=[view for view in ended if view.state is State.CANCELLED],
        spend=spend,
    )
