"""`ailang messages import`."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from coordinator.cli.arguments import Args
from coordinator.cli.in_process import local_state_folder, open_serving_context
from coordinator.cli.terminal import print_result
from coordinator.service.importing import import_history


def run_import(args: Args) -> None:
    state = local_state_folder()
    file = Path(args.file).expanduser() if args.file else state.ailang_mail
    with closing(open_serving_context(args.config)) as ctx:
        done = import_history(ctx, file)
    left = done.left_for_the_daemon
    note = f" Newer ones, left for the daemon that follows it: {left}." if left else ""
    print_result(args, asdict(done), f"Messages imported from {file}: {done.imported}.{note}")
