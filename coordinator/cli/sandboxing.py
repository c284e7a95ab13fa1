"""The options and the sandbox of a command that runs checks or agents in its own process."""

from pathlib import Path
from typing import TYPE_CHECKING

from coordinator.cli.arguments import Args, argument, flag
from coordinator.config.paths import StateFolder
from coordinator.domain.errors import UsageError

if TYPE_CHECKING:
    from coordinator.config.settings import Settings
    from coordinator.runners.sandbox import Sandbox

CHECK_OPTIONS = (
    argument("--test", "the test command, in place of the configured one", metavar="COMMAND"),
    argument("--setup", "the set-up command; empty for none", metavar="COMMAND"),
    argument("--env", "pass this variable on to the checks", action="append", metavar="NAME"),
)
NO_SANDBOX = flag("--no-sandbox", "let what it runs write anywhere, as on a throwaway machine")


def chosen_sandbox(args: Args, settings: "Settings", *hidden: Path) -> "Sandbox | None":
    """Return the configured sandbox, or None under `--no-sandbox` unless it is required."""
    from coordinator.runners.containment import sandbox_for

    if not args.no_sandbox:
        return sandbox_for(settings, StateFolder.from_environment(), hidden)
    if settings.options.sandbox == "required":
        raise UsageError(f"{settings.source} requires the sandbox. Leave out --no-sandbox.")
    return None
