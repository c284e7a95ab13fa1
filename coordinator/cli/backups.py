"""`ailang coordinator backup` and `restore`. They open the database itself, daemon or not."""

import os
from contextlib import closing
from pathlib import Path

from coordinator.cli.arguments import Args
from coordinator.cli.in_process import local_state_folder
from coordinator.cli.terminal import print_result
from coordinator.domain.errors import BadInput
from coordinator.store import backup_files
from coordinator.store.opening import open_database


def _print_counts(args: Args, verb: str, counts: backup_files.Counts) -> None:
    listed = ", ".join(f"{name} {number:,}" for name, number in counts.items())
    print_result(args, {"file": args.file, **counts}, f"{verb} {args.file}: {listed}.")


def back_up(args: Args) -> None:
    """Copy the database into the file that `args` names."""
    state = local_state_folder()
    if os.environ.get("AILANG_DATABASE_URL"):
        with closing(open_database(state)) as db:
            _print_counts(args, "Wrote", backup_files.back_up(db, Path(args.file)))
    elif state.database.exists():
        _print_counts(args, "Wrote", backup_files.back_up(state.database, Path(args.file)))
    else:
        raise BadInput(f"There is no database in {state.path}. Check AILANG_STATE_DIR.")


def restore(args: Args) -> None:
    """Fill the empty database from the file that `args` names."""
    state = local_state_folder()
    state.create()
    with closing(open_database(state)) as db:
        _print_counts(args, "Restored", backup_files.restore(db, Path(args.file), state.path))
