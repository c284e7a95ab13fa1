"""`ailang coordinator doctor`."""

from dataclasses import asdict

from coordinator.cli.arguments import Args
from coordinator.cli.in_process import open_context
from coordinator.cli.terminal import show, table
from coordinator.jobs.checkup import checkup


def run_doctor(args: Args) -> int:
    found = list(checkup(open_context(args.config)))
    ready = not any(diagnosis.status == "problem" for diagnosis in found)
    rows = [(diagnosis.status, diagnosis.name, diagnosis.detail) for diagnosis in found]
    show(args, {"ready": ready, "checks": [asdict(diagnosis) for diagnosis in found]}, table(rows))
    return 0 if ready else 1
