"""`ailang evals`."""

import signal
import sys
from dataclasses import asdict
from pathlib import Path

from coordinator import resources
from coordinator.cli import calibrate, eval_runs
from coordinator.cli.arguments import Args, Group, argument, flag, text
from coordinator.cli.terminal import print_result, print_stderr, print_text, table, warn
from coordinator.domain.documents import decode, shorten
from coordinator.domain.errors import BadInput, CoordinatorError, CouldNotRun, UsageError
from coordinator.evals import authoring
from coordinator.evals.discovery import EvalSource, find, work_tree
from coordinator.evals.suite_file import suite_title

_BUILTIN = flag("--builtin", "the suites of the coordinator's own agents, in place of yours")


class _Evals(Group):
    def run(self, argv: list[str]) -> int:
        """Run a command. A run of evals always ends with its result line, which CI reads."""
        if argv[:1] not in (["run"], ["run-all"]):
            return super().run(argv)
        if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
            signal.signal(signal.SIGHUP, signal.default_int_handler)
        try:
            code = super().run(argv)
        except CoordinatorError as error:
            warn(str(error), "error")
            code = error.exit_code
        except BrokenPipeError:
            raise
        except OSError as error:
            warn(str(error), "error")
            code = CouldNotRun.exit_code
        except KeyboardInterrupt:
            print_stderr("Interrupted.")
            code = 128 + signal.SIGINT
        last_line = print_stderr if {"--json", "-json"} & set(argv) else print_text
        last_line(f"eval result: {'fail' if code else 'pass'}")
        return code


group = _Evals("evals")


def _root() -> Path:
    return work_tree(Path.cwd()) or Path.cwd().resolve()


def _all(args: Args) -> list[EvalSource]:
    if args.builtin:
        folder = resources.folder("agents")
        return find(folder.parent, [folder])
    return find(_root(), [_root()])


@group.command("list", _BUILTIN)
def list_evals(args: Args) -> int:
    """List the *.eval.md files and *.eval.py suites of this repository."""
    listed = [_described(found) for found in _all(args)]
    rows = [(each["path"], shorten(each["title"] or "(malformed)", 80)) for each in listed]
    print_result(args, listed, table([("PATH", "TITLE"), *rows]) if rows else eval_runs.NO_EVALS)
    errors = [error for each in listed if (error := each["error"])]
    for error in errors:
        warn(error, "error")
    return int(bool(errors))


def _described(found: EvalSource) -> dict[str, str | None]:
    fields = {
        "path": found.path,
        **dict.fromkeys(("title", "prompt", "expectation", "error")),
        "kind": "suite" if found.is_suite else "markdown",
    }
    try:
        return fields | ({"title": suite_title(found)} if found.is_suite else asdict(found.read()))
    except BadInput as error:
        return fields | {"error": str(error)}


@group.command(
    "run",
    argument("paths", "evals, or folders of them", nargs="+", metavar="PATH"),
    *eval_runs.OPTIONS,
)
def run(args: Args) -> int:
    """Run some evals, side by side. The last line is `eval result: pass` or `eval result: fail`."""
    return eval_runs.run_evals(args, _root(), find(_root(), args.paths))


@group.command("run-all", _BUILTIN, *eval_runs.OPTIONS)
def run_all(args: Args) -> int:
    """Run every eval of this repository, as `run` does."""
    return eval_runs.run_evals(args, _root(), _all(args))


@group.command(
    "create",
    argument("name", "it is written to NAME.eval.md in this folder", metavar="NAME"),
    argument("--context", "the process to evaluate, as an agent's instructions", type=text),
    argument("--prompt", "the same as --context", type=text, dest="context"),
    argument("--expectation", "what must be true for a pass", type=text),
    argument("--title", "default: from the name", type=text),
)
def create(args: Args) -> None:
    """Write a new eval. It asks for the context and the expectation, unless they are given."""
    path = authoring.free_path(args.name)
    prompt = _answer(args, "context", "What should the agent do?")
    expectation = _answer(args, "expectation", "What must then be true for the eval to pass?")
    file = authoring.create(path, args.title, prompt, expectation)
    warnings = list(authoring.hazards(file))
    for warning in warnings:
        warn(warning)
    print_result(args, {**asdict(file), "warnings": warnings}, f"Wrote {file.path}.")


def _answer(args: Args, name: str, question: str) -> str:
    answer: str | None = getattr(args, name)
    if answer is None:
        print_stderr(f"{name.capitalize()}: {question} End with an empty line.")
        answer = ""
        while line := decode(sys.stdin.buffer.readline()):
            if answer.strip() and not line.strip():
                break
            answer += line
    if not answer.strip():
        raise UsageError(f"An eval needs its {name}. Type it in, or give it as --{name}.")
    return answer


group.command("calibrate", *calibrate.OPTIONS)(calibrate.calibrate)
