"""`ailang coordinator verify`."""

import json
import os
import shutil
from pathlib import Path

from coordinator.cli.arguments import Args
from coordinator.cli.sandboxing import chosen_sandbox
from coordinator.cli.terminal import StatusLine, print_text
from coordinator.config.paths import repository_root
from coordinator.config.settings import load_settings
from coordinator.domain.errors import CoordinatorError, CouldNotRun, UsageError
from coordinator.domain.pull_wording import escaped
from coordinator.verify import formats
from coordinator.verify.ci_event import pull_request_event
from coordinator.verify.result import Verification
from coordinator.verify.sarif import as_sarif
from coordinator.verify.verification import VerifyRequest, verify

_WIDEST = 120


def run_verify(args: Args) -> int:
    """Judge the change, print it in the chosen format, and return the exit code."""
    if args.json and args.format not in (None, "json"):
        raise UsageError(f"--json and --format {args.format} exclude each other.")
    try:
        found = _verify(args)
    except CoordinatorError as error:
        # It may quote what the author's tests printed.
        error.args = (formats.without_commands(str(error)),)
        if args.format == "github":
            print_text(formats.workflow_command("error", str(error), title="Could not run"))
            _add_to_job_summary(f"## Could not run\n\nReason: {escaped(str(error), 2000)}")
        raise
    print_text(_written(found, "json" if args.json else args.format))
    if args.format == "github":
        _add_to_job_summary(formats.as_markdown(found))
    return 0 if found.result == "pass" else 1


def _verify(args: Args) -> Verification:
    root = repository_root(Path.cwd())
    if root is None:
        raise CouldNotRun("This folder is not in a git repository. Run it in the one to judge.")
    if args.uncommitted and args.branch:
        raise UsageError("--uncommitted judges the working tree, so it takes no --branch.")
    # The repository's own configuration is not read, since the change could have edited it.
    settings = load_settings(Path(args.config) if args.config else None)
    request = VerifyRequest(
        args.base,
        args.branch,
        args.uncommitted,
        _task(args.task or ""),
        tuple(args.allow_test_change or ()),
        args.test,
        args.setup,
        tuple(args.env or ()),
        chosen_sandbox(args, settings),
        pull_request_event(),
    )
    with StatusLine() as status:
        return verify(root, request, status.show)


def _task(given: str) -> str | Path:
    """Return the file that `--task` names, or else its text."""
    if os.path.exists(given) and not os.path.isdir(given):  # noqa: PTH110, PTH112
        return Path(given)
    if len(given.split()) == 1 and given.endswith((".md", ".txt", ".json")):
        raise UsageError(f"--task names the file {given}, which does not exist.")
    return given


def _written(found: Verification, format: str | None) -> str:
    if format in ("json", "sarif"):
        value = as_sarif(found) if format == "sarif" else found.model_dump(mode="json")
        # The escape keeps the value, and keeps a CI runner from taking it for a command.
        return json.dumps(value, indent=2).replace("##[", "#\\u0023[")
    if format == "markdown":
        return formats.as_markdown(found)
    text = formats.as_text(found, max(60, min(shutil.get_terminal_size((_WIDEST, 0))[0], _WIDEST)))
    return f"{text}\n{formats.as_annotations(found)}".rstrip() if format == "github" else text


def _add_to_job_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8", errors="replace") as summary:
            summary.write(f"{markdown}\n")
