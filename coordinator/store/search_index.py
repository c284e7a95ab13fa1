"""Queries on `search_index`, which is derived from the sprints and renewed before a search."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, func, insert, or_, select

from coordinator.domain.sprint import State
from coordinator.store.database import Transaction
from coordinator.store.tables import search_index, sprints

i, s = search_index.c, sprints.c


@dataclass(frozen=True)
class IndexEntry:
    """What a sprint is found by, as of its last change."""

    sprint_id: str
    as_of: float
    repository: str
    words: str


@dataclass(frozen=True)
class SprintFilter:
    """The conditions of a search. One that is empty or None allows any sprint."""

    # Each is folded, and must be in the sprint's words.
    words: Sequence[str] = ()
    states: Sequence[State] = ()
    repository: str | None = None
    # The sprint existed before `end`, and last changed at or after `start`.
    start: float | None = None
    end: float | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        found = [i.words.contains(word, autoescape=True) for word in self.words]
        found += [s.state.in_(self.states)] if self.states else []
        found += [i.repository == self.repository] if self.repository else []
        found += [s.updated_at >= self.start] if self.start is not None else []
        return found + ([s.created_at < self.end] if self.end is not None else [])


def outdated(tx: Transaction) -> list[str]:
    """Return the ids of the sprints that have no entry, or have changed since it was made."""
    query = select(s.sprint_id).select_from(sprints.outerjoin(search_index))
    return list(tx.db.scalars(query.where(or_(i.as_of.is_(None), i.as_of != s.updated_at))))


def replace(tx: Transaction, entries: Sequence[IndexEntry]) -> None:
    tx.db.execute(delete(search_index).where(i.sprint_id.in_([e.sprint_id for e in entries])))
    tx.db.execute(insert(search_index), [vars(entry) for entry in entries])


def matching(tx: Transaction, wanted: SprintFilter, skip: int, limit: int) -> tuple[list[str], int]:
    """Return one page of the matching ids, the last changed first, and how many match."""
    query = select(s.sprint_id).select_from(sprints.join(search_index)).where(*wanted.conditions())
    page = query.order_by(s.updated_at.desc(), s.sprint_id).offset(skip).limit(limit)
    total = tx.db.execute(query.with_only_columns(func.count())).scalar_one()
    return list(tx.db.scalars(page)), total


def repositories(tx: Transaction) -> list[str]:
    """Return the repositories that have a sprint."""
    return sorted(tx.db.scalars(select(i.repository).where(i.repository != "").distinct()))
