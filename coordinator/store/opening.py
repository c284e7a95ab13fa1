"""Opens PostgreSQL if AILANG_DATABASE_URL is set, and SQLite otherwise."""

import importlib.util
import os
import time

from coordinator.config.paths import StateFolder
from coordinator.domain.errors import CouldNotRun
from coordinator.store.database import Clock, Database
from coordinator.store.sqlite import SQLite


def open_database(state: StateFolder, clock: Clock = time.time) -> Database:
    url = os.environ.get("AILANG_DATABASE_URL", "").strip()
    if not url:
        return Database(SQLite(state.database), clock)
    if not all(map(importlib.util.find_spec, ("psycopg", "procrastinate"))):
        raise CouldNotRun(
            "AILANG_DATABASE_URL needs the extra `postgres`. Install ailang-coordinator with it.",
            permanent=True,
        )
    from coordinator.store.postgres import Postgres

    return Database(Postgres(url), clock)
