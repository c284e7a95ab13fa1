"""The providers that are paused for all sprints. Each pause is a `pause` row of the event log."""

from dataclasses import asdict, dataclass
from typing import Literal

from sqlalchemy import delete, insert, select

from coordinator.store import signals
from coordinator.store.database import Transaction
from coordinator.store.tables import events

# No sprint has the empty id. Unlike null it is in the index, and retention leaves it alone.
_ROW = {"type": "pause", "sprint_id": ""}
_IS_PAUSE = [events.c[name] == value for name, value in _ROW.items()]


@dataclass(frozen=True)
class Pause:
    """An account that cannot be used until a time."""

    account: str
    cause: Literal["limit", "outage"]
    until: float
    reason: str
    # The sprint that found it out.
    sprint_id: str


def _stored(tx: Transaction) -> dict[int, Pause]:
    query = select(events.c.seq, events.c.data).where(*_IS_PAUSE).order_by(events.c.seq)
    return {seq: Pause(**data) for seq, data in tx.db.execute(query)}


def active(tx: Transaction) -> dict[str, Pause]:
    """Return the pause of each account that has one now."""
    return {pause.account: pause for pause in _stored(tx).values() if pause.until > tx.now}


def add(tx: Transaction, pause: Pause) -> None:
    """Store a pause, unless its account has a limit that says more. Ended ones are dropped."""
    known = active(tx).get(pause.account)
    if known and known.cause == "limit" and (pause.cause == "outage" or known.until >= pause.until):
        return
    stale = [seq for seq, old in _stored(tx).items() if old.until <= tx.now or old == known]
    tx.db.execute(delete(events).where(events.c.seq.in_(stale)))
    tx.db.execute(insert(events), {**_ROW, "at": tx.now, "data": asdict(pause)})
    tx.topics.add(signals.EVENTS)


def clear(tx: Transaction) -> None:
    tx.db.execute(delete(events).where(*_IS_PAUSE))
