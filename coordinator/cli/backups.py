"""`ailang coordinator backup` and `restore`. They open the database itself, daemon or not."""

import os
from contextlib import closing
from pathlib import Path

from coordinator.cli.arguments import Args
from coordinator.cli.terminal import show
from coordinator.config.places import StateFolder
from coordinator.domain.errors import BadInput, Forbidden
from coordinator.store import copying
from coordinator.store.opening import open_database


def _state() -> StateFolder:
    if os.environ.get("AILANG_TOKEN") or os.environ.get("AILANG_COORDINATOR_URL"):
        raise Forbidden(
            "This command needs the database itself. Run it where the daemon runs, without "
            "AILANG_TOKEN and AILANG_COORDINATOR_URL."
        )
    return StateFolder.from_environment()


def _tell(args: Args, verb: str, counts: copying.Counts) -> None:
    listed = ", ".join(f"{name} {number:,}" for name, number in counts.items())
    show(args, {"file": args.file, **counts}, f"{verb} {args.file}: {listed}.")


def back_up(args: Args) -> None:
    state = _state()
    if not (state.database.exists() or os.environ.get("AILANG_DATABASE_URL")):
        raise BadInput(f"There is no database in {state.path}. Check AILANG_STATE_DIR.")
    with closing(open_database(state)) as db:
        _tell(args, "Wrote", copying.back_up(db, Path(args.file)))


def restore(args: Args) -> None:
    state = _state()
    state.create()
    with closing(open_database(state)) as db:
        _tell(args, "Restored", copying.restore(db, Path(args.file), state.path))
