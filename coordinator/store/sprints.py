"""Queries on sprints, their contracts and the branches that they own."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, Text, bindparam, cast, delete, func, insert, select, update

from coordinator.domain.contract import Contract, Progress
from coordinator.domain.errors import Conflict, NotFound
from coordinator.domain.sprint import Sprint, State, WaitingGroup
from coordinator.store import signals
from coordinator.store.database import Transaction
from coordinator.store.tables import branches, contracts, sprints

s = sprints.c
# Built once, since an idle daemon runs it every second.
_OVERDUE = select(sprints).where(s.deadline <= bindparam("now"))


@dataclass(frozen=True)
class SprintRecord:
    """A sprint with the bookkeeping that the state machine does not need."""

    sprint: Sprint
    created_at: float
    updated_at: float
    deadline: float | None
    claimed: bool
    cause_digest: str | None
    cause_message: str | None


def _records(tx: Transaction, query: Select[Any], **values: object) -> list[SprintRecord]:
    return [
        SprintRecord(
            Sprint.model_validate(row.data),
            row.created_at,
            row.updated_at,
            row.deadline,
            row.claimed,
            row.cause_digest,
            row.cause_message,
        )
        for row in tx.db.execute(query, values)
    ]


def find(tx: Transaction, sprint_id: str) -> SprintRecord | None:
    return next(iter(_records(tx, select(sprints).where(s.sprint_id == sprint_id))), None)


def get(tx: Transaction, sprint_id: str) -> SprintRecord:
    if record := find(tx, sprint_id):
        return record
    raise NotFound(f"There is no sprint {sprint_id!r}. `ailang coordinator list` shows them.")


def listing(tx: Transaction, states: Iterable[State] | None = None) -> list[SprintRecord]:
    """Return the sprints in these states, newest first."""
    return page(tx, states, None, None)


def mentioning(tx: Transaction, states: Iterable[State], sprint_id: str) -> list[Sprint]:
    """Return the sprints in these states that may refer to another, oldest first."""
    mentions = cast(s.data, Text).contains(json.dumps(sprint_id), autoescape=True)
    query = select(sprints).where(s.state.in_(states), s.sprint_id != sprint_id, mentions)
    return [record.sprint for record in _records(tx, query.order_by(s.created_at, s.sprint_id))]


def page(
    tx: Transaction,
    states: Iterable[State] | None,
    after: tuple[float, str] | None,
    limit: int | None,
) -> list[SprintRecord]:
    """Return the part of `listing` that follows the creation time and id in `after`."""
    query = select(sprints).order_by(s.created_at.desc(), s.sprint_id).limit(limit)
    if after:
        same_time = (s.created_at == after[0]) & (s.sprint_id > after[1])
        query = query.where((s.created_at < after[0]) | same_time)
    return _records(tx, query if states is None else query.where(s.state.in_(states)))


def waiting_in(
    tx: Transaction, group: WaitingGroup, skip: int, limit: int | None
) -> list[SprintRecord]:
    """Return some of the sprints in a group, those that have waited longest first."""
    query = select(sprints).where(s.waiting_group == group).order_by(s.updated_at, s.sprint_id)
    return _records(tx, query.offset(skip).limit(limit))


def waiting_counts(tx: Transaction) -> dict[WaitingGroup, int]:
    """Return how many sprints wait for a person in each group."""
    query = select(s.waiting_group, func.count()).where(s.waiting_group.is_not(None))
    found = dict(tx.db.execute(query.group_by(s.waiting_group)).all())
    return {group: found.get(group, 0) for group in WaitingGroup}


def changed_since(
    tx: Transaction, states: Iterable[State], moment: float, limit: int | None
) -> tuple[list[SprintRecord], int]:
    """Return the sprints in these states that changed last, the latest last, and how many did."""
    wanted = (s.state.in_(states), s.updated_at >= moment)
    query = select(sprints).where(*wanted).order_by(s.updated_at.desc(), s.sprint_id.desc())
    count = tx.db.execute(select(func.count()).select_from(sprints).where(*wanted)).scalar_one()
    return _records(tx, query.limit(limit))[::-1], count


def overdue(tx: Transaction) -> list[SprintRecord]:
    """Return the sprints whose external agent has missed its deadline."""
    return _records(tx, _OVERDUE, now=tx.now)


def postpone(tx: Transaction, seconds: float) -> None:
    """Move every deadline of an external agent later by `seconds`."""
    query = update(sprints).where(s.deadline.is_not(None))
    tx.db.execute(query.values(deadline=s.deadline + seconds))


def counts(tx: Transaction) -> dict[str, int]:
    """Return the number of sprints in each state."""
    return dict(tx.db.execute(select(s.state, func.count()).group_by(s.state)).all())


def save(tx: Transaction, before: Sprint, after: Sprint) -> None:
    """Store a sprint's new state, and reserve or release its branch."""
    row: dict[str, Any] = {
        "state": after.state,
        "updated_at": tx.now,
        "data": after.model_dump(mode="json"),
    }
    row["waiting_group"] = after.waiting_group
    if after.step != before.step:
        row |= {"deadline": None, "claimed": False}
    # A verdict that the checks confirm is still the cause of what follows.
    if after.step != before.step and not (before.verdict and after.spent > before.spent):
        row |= {"cause_digest": None, "cause_message": None}
    if before.state is State.NEW:
        tx.db.execute(insert(sprints), {"sprint_id": after.sprint_id, "created_at": tx.now, **row})
    else:
        update_columns(tx, after.sprint_id, **row)
    if after.state in (State.MERGED, State.APPROVED):
        release_branches(tx, after.sprint_id)
    elif after.branch:
        _own_branch(tx, after, after.branch)
    tx.topics.add(signals.sprint(after.sprint_id))


def update_columns(tx: Transaction, sprint_id: str, /, **values: Any) -> None:
    tx.db.execute(update(sprints).where(s.sprint_id == sprint_id).values(values))


def release_branches(tx: Transaction, sprint_id: str) -> None:
    tx.db.execute(delete(branches).where(branches.c.sprint_id == sprint_id))


def _own_branch(tx: Transaction, sprint: Sprint, branch: str) -> None:
    # A relayed sprint has no repository that we know of, so its executor stands in for one.
    key = {"repository": sprint.route.workspace or sprint.route.executor.id, "branch": branch}
    owner = tx.db.scalar(select(branches.c.sprint_id).select_from(branches).filter_by(**key))
    if owner is None:
        tx.db.execute(insert(branches), {**key, "sprint_id": sprint.sprint_id})
    elif owner != sprint.sprint_id:
        other = get(tx, owner).sprint
        raise Conflict(
            f"The branch {branch} belongs to sprint {owner}, which is {other.state} and not "
            "merged. Continue that sprint, or start this one on a branch of its own.",
            state=other.state,
            sprint_id=owner,
        )


def contract(tx: Transaction, sprint_id: str) -> tuple[Contract, Progress]:
    row = tx.db.execute(select(contracts).where(contracts.c.sprint_id == sprint_id)).one()
    return Contract.model_validate(row.contract), row.progress


def find_contract(tx: Transaction, sprint_id: str) -> Contract | None:
    """Return a sprint's contract, or None if it is relayed."""
    found = tx.db.scalar(select(contracts.c.contract).where(contracts.c.sprint_id == sprint_id))
    return Contract.model_validate(found) if found else None


def save_contract(
    tx: Transaction, sprint_id: str, fixed_contract: Contract, progress: Progress
) -> None:
    tx.db.execute(delete(contracts).where(contracts.c.sprint_id == sprint_id))
    row = {
        "sprint_id": sprint_id,
        "contract": fixed_contract.model_dump(mode="json"),
        "progress": progress,
    }
    tx.db.execute(insert(contracts), row)


def save_progress(tx: Transaction, sprint_id: str, progress: Progress) -> None:
    query = update(contracts).where(contracts.c.sprint_id == sprint_id)
    tx.db.execute(query.values(progress=progress))
