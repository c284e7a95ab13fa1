"""Times the front page and the digest with 500 sprints waiting, against 50."""

from contextlib import ExitStack
from functools import partial

import httpx

from benchmarks.common import (
    Bars,
    argument_parser,
    medians,
    ms,
    temporary_installation,
    timed,
)
from benchmarks.scale import copy_sprint, relay
from coordinator.cli.digest import DEFAULT_LIMIT
from coordinator.store.database import Database
from coordinator.store.sqlite import SQLite

MANY, ROUNDS = 500, 50
PATHS = {"the front page": "/", "the digest": f"/api/digest?limit={DEFAULT_LIMIT}"}


def main(tiny: bool) -> None:
    bars, clients = Bars(tiny=tiny), []
    many, rounds = (20, 2) if tiny else (MANY, ROUNDS)
    with ExitStack() as stack:
        for waiting in (many // 10, many):
            installation = stack.enter_context(temporary_installation())
            daemon = stack.enter_context(installation.daemon())
            relay(daemon.connect(), "FIRST")
            database = Database(SQLite(installation.state.database))
            with database.write() as tx:
                copy_sprint(tx, "FIRST", waiting - 1)
            database.close()
            headers = {"Authorization": f"Bearer {daemon.token}"}
            client = httpx.Client(base_url=daemon.url, headers=headers, trust_env=False)
            clients.append(stack.enter_context(client))
        for name, path in PATHS.items():
            few_bytes, many_bytes = (len(c.get(path).raise_for_status().content) for c in clients)
            few, full = medians(rounds, *(partial(timed, partial(c.get, path)) for c in clients))
            bars.at_most(f"{name}, {ms(full)} against {ms(few)}", full / few, 2)
            bars.at_most(f"its length, {many_bytes:,} bytes", many_bytes / few_bytes, 2)
    bars.exit()


if __name__ == "__main__":
    main(**vars(argument_parser(__doc__).parse_args()))
