"""The merge queues and the stacks, as a person sees them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from coordinator.domain.access import Caller
from coordinator.domain.search_text import repository_of
from coordinator.domain.sprint import Sprint, State
from coordinator.queue import job_table
from coordinator.service.context import Context
from coordinator.service.overview import SomeSprints, summary
from coordinator.store import recent, sprints
from coordinator.store.database import Transaction

_SHOWN_OF_A_QUEUE = 50


@dataclass(frozen=True)
class StackEntry:
    """A sprint in a stack, and how many sprints lie under it."""

    sprint: Sprint
    depth: int


@dataclass(frozen=True)
class QueuesAndStacks:
    """The approved sprints in the order of their merges, and the sprints that build on others."""

    # By repository and base branch.
    queues: dict[tuple[str, str], SomeSprints]
    # In each, a sprint follows the one that it builds on.
    stacks: list[list[StackEntry]]


def queues_and_stacks(ctx: Context, caller: Caller) -> QueuesAndStacks:
    """Return every merge queue that is not empty, and every stack."""
    caller.require_person("see the merge queue")
    with ctx.db.read() as tx:
        queues = {
            place: SomeSprints(
                [summary(ctx, tx, record) for record in records[:_SHOWN_OF_A_QUEUE]], len(records)
            )
            for place, records in _queues(tx).items()
        }
        return QueuesAndStacks(queues, _stacks(tx))


def _queues(tx: Transaction) -> dict[tuple[str, str], list[sprints.SprintRecord]]:
    jobs = job_table.matching(tx, job_table.j.kind == "merge")
    places = {job.sprint_id: job.id for job in jobs}

    def turn(record: sprints.SprintRecord) -> tuple[bool, int]:
        return record.sprint.open_parent is not None, places.get(record.sprint.sprint_id, 0)

    queues = defaultdict(list)
    for record in sorted(sprints.listing(tx, [State.MERGING]), key=turn):
        route = record.sprint.route
        queues[repository_of(route), route.base_branch or ""].append(record)
    return queues


def _builds_on(sprint: Sprint) -> str | None:
    """Return the sprint that this one is stacked on, or else the last that it waits for."""
    if sprint.open_parent:
        return sprint.open_parent.sprint_id
    return sprint.awaits[-1] if sprint.awaits else None


def _stacks(tx: Transaction) -> list[list[StackEntry]]:
    above: dict[str, list[Sprint]] = defaultdict(list)
    for sprint in recent.possibly_stacked(tx):
        if below := _builds_on(sprint):
            above[below].append(sprint)
    stacked = {sprint.sprint_id for children in above.values() for sprint in children}

    def walk(root: Sprint) -> Iterator[StackEntry]:
        pending = [StackEntry(root, 0)]
        while pending:
            yield (entry := pending.pop())
            children = above.get(entry.sprint.sprint_id, [])
            pending += [StackEntry(child, entry.depth + 1) for child in reversed(children)]

    roots = (sprints.find(tx, name) for name in above if name not in stacked)
    return [list(walk(record.sprint)) for record in roots if record]
