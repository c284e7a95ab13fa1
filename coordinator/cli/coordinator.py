"""`ailang coordinator`: the commands that need no daemon, and those of its other modules."""

from coordinator.cli import daemon_commands, decision_commands, reading_commands
from coordinator.cli.arguments import Args, Group, argument, flag, text
from coordinator.cli.decision_commands import ALLOW_TEST_CHANGE
from coordinator.cli.sandboxing import CHECK_OPTIONS, NO_SANDBOX

group = Group("coordinator")


@group.command(
    "verify",
    argument("--base", "default: the pull request's, or the nearest main branch", metavar="REF"),
    argument("--branch", "what to judge (default HEAD)", metavar="REF"),
    flag("--uncommitted", "judge the working tree"),
    argument("--task", "what you asked for, or a file with it", metavar="TEXT|FILE", type=text),
    ALLOW_TEST_CHANGE,
    argument("--format", "default text", choices=("text", "markdown", "github", "sarif", "json")),
    *CHECK_OPTIONS,
    NO_SANDBOX,
)
def verify(args: Args) -> int:
    """Judge a branch or a pull request. It needs no sprint, daemon or configuration.

    It exits 0 on a pass, 1 on a fail and 3 if it could not run, and writes nothing here.
    """
    from coordinator.cli.verify import run_verify

    return run_verify(args)


@group.command(
    "init",
    argument(
        "--approver",
        "use pull requests, which this login may approve",
        action="append",
        metavar="LOGIN",
    ),
    argument("--forge", "github or gitea, if the host of `origin` does not say", metavar="TYPE"),
    argument("--forge-url", "the forge's site, if `origin` is an SSH alias", metavar="URL"),
    argument(
        "--workflow",
        "also write a workflow that verifies pull requests, with this copy of the action",
        metavar="OWNER/REPO@REF",
    ),
)
def init(args: Args) -> None:
    """Look at this repository, and write its two configuration files. Nothing is overwritten."""
    from coordinator.cli.doctor import run_init

    run_init(args)


@group.command("doctor", flag("--quick", "run no check and start no agent"))
def doctor(args: Args) -> int:
    """Try all that could fail at night. Exits 0 only if a sprint could run.

    It runs the checks on the base, asks each agent for one word, and creates the forge's labels.
    """
    from coordinator.cli.doctor import run_doctor

    return run_doctor(args)


@group.command("demo", flag("--keep", "leave the daemon running until Ctrl-C, and keep the folder"))
def demo(args: Args) -> None:
    """Take four sprints through the real daemon, on a sample repository."""
    from coordinator.cli.demo import run_demo

    run_demo(args)


for part in (reading_commands, decision_commands, daemon_commands):
    group.commands |= part.group.commands
