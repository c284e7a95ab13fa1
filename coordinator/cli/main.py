"""The entry point of `ailang` and `ailang-coordinator`."""

import gc
import importlib
import os
import signal
import sys
from typing import NoReturn

from coordinator import __version__
from coordinator.cli.arguments import Group
from coordinator.cli.terminal import print_text, warn
from coordinator.domain.errors import CoordinatorError, UsageError

GROUPS = {
    "messages": "messages",
    "msg": "messages",
    "coordinator": "coordinator",
    "sprint": "sprint",
    "evals": "evals",
    "mcp": "mcp",
    "completion": "completion",
}
_HELP = """\
usage: ailang GROUP COMMAND [options]

  messages      send, list, read and claim mail
  sprint        write, check, run and evaluate sprints
  coordinator   verify a branch, set up, run the daemon, follow sprints, approve and reject
  evals         list, run and create evals; measure the evaluator
  mcp           serve an agent over the Model Context Protocol
  completion    print the script for your shell's Tab key

`ailang GROUP --help` lists a group's commands; `ailang coordinator demo` shows them at work.
Any other command is passed to the AILANG compiler, if it is on PATH.
Exit codes: 0 done or pass, 1 refused or fail, 2 wrong usage, 3 could not run.

example:
  ailang coordinator init"""
# A git hook that calls us sets these, and they would point every git command at its repository.
_GIT_LOCATION = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
)


def main() -> NoReturn:
    """Run the command in `sys.argv`, and exit with its code."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    # Spares the interpreter a last search for garbage among everything that was loaded.
    gc.freeze()
    sys.exit(code)


def run(argv: list[str]) -> int:
    """Run a command, print any expected error, and return the exit code."""
    try:
        return _dispatch(argv)
    except CoordinatorError as error:
        warn(str(error), "error")
        return error.exit_code
    except BrokenPipeError:
        raise
    except OSError as error:
        warn(f"{error.filename}: {error.strerror}" if error.filename else str(error), "error")
        return 3


def _dispatch(argv: list[str]) -> int:
    if argv[:1] == ["--config"] and len(argv) > 2 and argv[2] in GROUPS:
        argv = [*argv[2:4], *argv[:2], *argv[4:]]
    if not argv or argv[0] in ("-h", "--help", "help"):
        print_text(_HELP)
        return 0 if argv else UsageError.exit_code
    if argv[0] == "--version":
        print_text(f"ailang-coordinator {__version__}")
        return 0
    if argv[0] not in GROUPS:
        from coordinator.cli.compiler import exec_compiler
        from coordinator.domain.names import nearest

        exec_compiler(argv)
        suggestion = nearest(argv[0], GROUPS, cutoff=0.7)
        hint = f"Did you mean '{suggestion}'?" if suggestion else "See `ailang --help`."
        raise UsageError(f"'{argv[0]}' is not a command, and no AILANG compiler is on PATH. {hint}")
    for name in _GIT_LOCATION:
        os.environ.pop(name, None)
    # Only the group that is asked for is loaded, to keep `messages send` quick.
    group: Group = importlib.import_module(f"coordinator.cli.{GROUPS[argv[0]]}").group
    return group.run(argv[1:])
