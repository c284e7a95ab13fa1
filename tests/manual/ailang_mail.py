"""A database with the table in which AILANG keeps its mail."""

import json
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime

_COLUMNS = (
    "simhash, id, message_id, correlation_id, from_agent, to_inbox, message_type, title, payload, "
    "status, created_at, read_at"
)


def collaboration_db(folder, rows):
    """Adds `rows`, each the fields that differ from a plain unread note. Returns the file."""
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / "collaboration.db")) as db, db:
        db.execute("PRAGMA journal_mode=WAL")
        db.execute(f"CREATE TABLE IF NOT EXISTS inbox_messages ({_COLUMNS})")
        for given in rows:
            identity = str(uuid.uuid4())
            row = {
                "id": identity,
                "message_id": f"msg_20260326_100000_{identity[:8]}",
                "from_agent": "cli",
                "to_inbox": "user",
                "title": "A note",
                "status": "unread",
                "created_at": datetime.now(UTC).isoformat(),
                **given,
            }
            if isinstance(row.get("payload"), dict):
                row["payload"] = json.dumps(row["payload"])
            marks = ", ".join("?" * len(row))
            db.execute(
                f"INSERT INTO inbox_messages ({', '.join(row)}) VALUES ({marks})", [*row.values()]
            )
    return folder / "collaboration.db"
