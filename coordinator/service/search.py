"""Finds sprints by words, state, repository and date."""

from dataclasses import dataclass

from coordinator.domain.access import Caller
from coordinator.domain.search_text import repository_of, searchable
from coordinator.service.context import Context
from coordinator.service.overview import Summary, summary
from coordinator.store import search_index, sprints
from coordinator.store.database import Transaction
from coordinator.store.search_index import IndexEntry, SprintFilter

RESULTS_PER_PAGE = 25
# The write lock is held for one batch at a time.
_BATCH = 200


@dataclass(frozen=True)
class SearchResults:
    """One page of the sprints that match, the last changed first."""

    shown: list[Summary]
    total: int
    # Every repository that has a sprint, whether or not one matches.
    repositories: list[str]


def search(ctx: Context, caller: Caller, wanted: SprintFilter, page: int) -> SearchResults:
    """Return one page of the sprints that match."""
    caller.require_person("search the sprints")
    _renew_index(ctx)
    with ctx.db.read() as tx:
        ids, total = search_index.matching(tx, wanted, page * RESULTS_PER_PAGE, RESULTS_PER_PAGE)
        shown = [summary(ctx, tx, sprints.get(tx, sprint_id)) for sprint_id in ids]
        return SearchResults(shown, total, search_index.repositories(tx))


def _renew_index(ctx: Context) -> None:
    """Index the sprints that have changed, which includes those of an earlier release."""
    with ctx.db.read() as tx:
        outdated = search_index.outdated(tx)
    for start in range(0, len(outdated), _BATCH):
        with ctx.db.read() as tx:
            entries = [_entry(tx, sprint_id) for sprint_id in outdated[start : start + _BATCH]]
        with ctx.db.write() as tx:
            search_index.replace(tx, entries)


def _entry(tx: Transaction, sprint_id: str) -> IndexEntry:
    record = sprints.get(tx, sprint_id)
    words = searchable(record.sprint, sprints.find_contract(tx, sprint_id))
    return IndexEntry(sprint_id, record.updated_at, repository_of(record.sprint.route), words)
