"""Times queries at 1,000,000 messages and 10,000 sprints, against a tenth of that.

Both databases hold a long history, a backlog of 2% unread in an agent's inbox, and the same few
open sprints. The unread mail is the oldest: the worst case for a list that is newest first.
"""

import random
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from sqlalchemy import insert, select

from benchmarks.common import (
    MAIL,
    Bars,
    Client,
    Installation,
    argument_parser,
    medians,
    ms,
    temporary_installation,
    timed,
)
from coordinator.store import tables
from coordinator.store.database import Database, Transaction
from coordinator.store.sqlite import SQLite

MESSAGES, SPRINTS, OPEN_SPRINTS, ROUNDS = 1_000_000, 10_000, 10, 100
INBOXES = ("user", "sprint-executor", "sprint-evaluator", "coordinator")
CHUNK = 10_000


def relay(client: Client, sprint_id: str) -> None:
    """Submit a sprint and relay its messages, so that it awaits approval."""
    client.post("/api/sprints", {"sprint_id": sprint_id})
    handoff = {"type": "implementation_complete"}
    verdict = {"type": "evaluation_result", "evaluation_round": 1, "result": "pass", "score": 90}
    for inbox, fields in (("sprint-evaluator", handoff), ("coordinator", verdict)):
        client.post("/api/messages", {"inbox": inbox, "content": fields | {"sprint_id": sprint_id}})


def copy_sprint(tx: Transaction, original: str, copies: int) -> None:
    for table, column in ((tables.sprints, "data"), (tables.reports, "report")):
        row = tx.db.execute(select(table).where(table.c.sprint_id == original)).mappings().one()
        ids = ({"sprint_id": f"S-{number}"} for number in range(copies))
        tx.db.execute(insert(table), [{**row, **new, column: row[column] | new} for new in ids])


def old_message(number: int, messages: int, sprints: int) -> dict[str, Any]:
    identity, unread = str(uuid.uuid4()), number < messages // 50
    return {
        "id": identity,
        "message_id": f"msg_20250101_{number:06}_{identity[:8]}",
        "from_agent": INBOXES[number % 3],
        "to_inbox": "sprint-executor" if unread else INBOXES[number % 4],
        "message_type": "notification",
        "title": MAIL["title"],
        "payload": MAIL["content"],
        "status": "unread" if unread else "read",
        "created_at": 1_735_689_600 + number,
        "deliveries": 0,
        "sprint_id": None if number % 10 else f"S-{number // 10 % sprints}",
    }


def populate(installation: Installation, messages: int, sprints: int) -> None:
    with installation.daemon() as daemon:
        client = daemon.connect()
        relay(client, "DONE")
        client.post("/api/sprints/DONE/approve")
    database = Database(SQLite(installation.state.database))
    with database.write() as tx:
        copy_sprint(tx, "DONE", sprints)
        for start in range(0, messages, CHUNK):
            numbers = range(start, min(start + CHUNK, messages))
            rows = [old_message(number, messages, sprints) for number in numbers]
            tx.db.execute(insert(tables.messages), rows)
    database.close()


def claim(client: Client, _sprint_id: str) -> object:
    return client.post("/api/inboxes/sprint-executor/claim?lease=3600")


def listing(query: str) -> Callable[[Client, str], object]:
    return lambda client, sprint: client.get(f"/api/messages?{query.format(sprint)}")["messages"]


OPERATIONS: dict[str, Callable[[Client, str], object]] = {
    "list": listing(""),
    "list an inbox": listing("inbox=user"),
    "list an inbox's unread": listing("inbox=sprint-executor&status=unread"),
    "list all unread": listing("status=unread"),
    "list a sender's": listing("from=sprint-executor"),
    "list a sprint's": listing("sprint_id={}"),
    "claim": claim,
    "look up a sprint": lambda client, sprint_id: client.get(f"/api/sprints/{sprint_id}"),
    "list pending sprints": lambda client, _: client.get("/pending")["sprints"],
}


def time_once(operation: Callable[[Client, str], object], client: Client, sprints: int) -> float:
    def perform() -> None:
        assert operation(client, f"S-{random.randrange(sprints)}"), "it found nothing"

    return timed(perform)


def main(tiny: bool) -> None:
    bars, sides = Bars(tiny=tiny), []
    messages, sprints, rounds = (2000, 20, 2) if tiny else (MESSAGES, SPRINTS, ROUNDS)
    with ExitStack() as stack:
        installations = {share: stack.enter_context(temporary_installation()) for share in (10, 1)}
        for share, installation in installations.items():
            populate(installation, messages // share, sprints // share)
        for share, installation in installations.items():
            daemon = stack.enter_context(installation.daemon())
            for number in range(OPEN_SPRINTS):
                relay(daemon.connect(), f"OPEN-{number}")
            sides.append((daemon.connect(), sprints // share))
        for name, operation in OPERATIONS.items():
            tenth, full = medians(rounds, *(partial(time_once, operation, *side) for side in sides))
            bars.at_most(f"{name}, {ms(full)} against {ms(tenth)}", full / tenth, 1.5)
    bars.exit()


if __name__ == "__main__":
    main(**vars(argument_parser(__doc__).parse_args()))
