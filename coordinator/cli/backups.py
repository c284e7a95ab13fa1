"""`ailang coordinator backup` and `restore`. They open the database itself, daemon or not."""

import os
from contextlib import closing
from pathlib import Path

from coordinator.cli.arguments import Args
from coordinator.cli.in_process import own_state
from coordinator.cli.terminal import show
from coordinator.domain.errors import BadInput
from coordinator.store import copying
from coordinator.store.opening import open_database


def _tell(args: Args, verb: str, counts: copying.Counts) -> None:
    listed = ", ".join(f"{name} {number:,}" for name, number in counts.items())
    show(args, {"file": args.file, **counts}, f"{verb} {args.file}: {listed}.")


def back_up(args: Args) -> None:
    state = own_state()
    if os.environ.get("AILANG_DATABASE_URL"):
        with closing(open_database(state)) as db:
            _tell(args, "Wrote", copying.back_up(db, Path(args.file)))
    elif state.database.exists():
        _tell(args, "Wrote", copying.back_up(state.database, Path(args.file)))
    else:
        raise BadInput(f"There is no database in {state.path}. Check AILANG_STATE_DIR.")


def restore(args: Args) -> None:
    state = own_state()
    state.create()
    with closing(open_database(state)) as db:
        _tell(args, "Restored", copying.restore(db, Path(args.file), state.path))
