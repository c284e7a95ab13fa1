"""Reads the mail in AILANG's own database, and never writes to it."""

import re
import sqlite3
import uuid
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from coordinator.domain.documents import decode
from coordinator.domain.errors import BadInput
from coordinator.domain.messages import MAIL, Draft, Status

_STATUSES: dict[str, Status] = {"unread": "unread", "": "unread", "read": "read"}


@dataclass(frozen=True)
class AilangMessage:
    """A message as AILANG's database has it."""

    id: str
    message_id: str
    draft: Draft
    status: Status
    created_at: float | None
    read_at: float | None


def read_mail(file: Path, known: Collection[str] = ()) -> list[AilangMessage]:
    """Return the messages whose ids are not `known`, oldest first."""
    if not file.is_file():
        raise BadInput(f"{file} does not exist. Give the path of AILANG's collaboration.db.")
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", 30, uri=True)) as db:
            db.text_factory, db.row_factory = decode, sqlite3.Row
            found = list(_unknown_messages(db, known))
    except (sqlite3.Error, IndexError) as error:
        raise BadInput(f"{file} is not AILANG's collaboration.db: {error}.") from None
    return sorted(found, key=lambda mail: mail.created_at or 0)


def _unknown_messages(db: sqlite3.Connection, known: Collection[str]) -> Iterator[AilangMessage]:
    db.execute("BEGIN")
    for rowid, id_ in db.execute("SELECT rowid, id FROM inbox_messages ORDER BY rowid").fetchall():
        if _text(id_) not in known:
            row = db.execute("SELECT * FROM inbox_messages WHERE rowid = ?", (rowid,)).fetchone()
            if (mail := _to_message({key: _text(row[key]) for key in row.keys()})).id not in known:  # noqa: SIM118
                yield mail


def _text(value: object) -> str:
    return decode(value) if isinstance(value, bytes) else "" if value is None else str(value)


def _to_message(row: dict[str, str]) -> AilangMessage:
    """Convert a row. Later versions have more columns, and an absent value is null or empty."""
    identity = row["id"] or str(uuid.uuid5(uuid.NAMESPACE_OID, row.get("message_id") or repr(row)))
    draft = Draft(
        from_agent=row.get("from_agent") or "unknown",
        to_inbox=row.get("to_inbox") or "user",
        message_type=row.get("message_type") or MAIL,
        title=row.get("title", ""),
        payload=row.get("payload", ""),
        **{
            key: row.get(key) or None for key in ("correlation_id", "parent_task_id", "github_repo")
        },
    )
    return AilangMessage(
        identity,
        row.get("message_id", ""),
        draft,
        _STATUSES.get(row.get("status", "").lower(), "archived"),
        _plausible_time(row.get("created_at", "")),
        _plausible_time(row.get("read_at", "")),
    )


def _plausible_time(text: str) -> float | None:
    """Parse a time. Return None also for one that cannot be meant, such as Go's zero value."""
    found = _parse_time(text)
    return found if found and 0 < found < 2**35 else None


def _parse_time(text: str) -> float | None:
    if re.fullmatch(r"\d{9,13}(\.\d+)?", text):
        return float(text) / (1000 if float(text) > 1e11 else 1)
    # Go writes `2026-03-26 10:00:00.123456789 +0100 CET`.
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(re.sub(r" ([+-]\d{4}) \S+( m=.*)?$", r"\1", text.strip()))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
