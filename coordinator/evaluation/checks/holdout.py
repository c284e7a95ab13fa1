"""The tests that the executor never sees. Nothing that they print reaches it."""

import re
from pathlib import Path

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import Condition, Finding, HardFail
from coordinator.evaluation import file_kinds
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.results import SuiteRun
from coordinator.evaluation.protected import Reason
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.section import Section
from coordinator.repo.sprint_documents import RULES_FILE
from coordinator.runners.process import CANNOT_START
from coordinator.runners.sandbox import Access


def holdout_command(command: str | None, folder: Path | None) -> str | None:
    """Return the command. Raise `CouldNotRun` if it and the folder do not go together."""
    if folder and not folder.is_dir():
        raise CouldNotRun(f"The `holdout_dir` {folder} does not exist.", permanent=True)
    if command is None and folder:
        raise CouldNotRun(
            f"`holdout_dir` is set, but {RULES_FILE} has no `checks.holdout`.", permanent=True
        )
    if command and folder is None and "AILANG_HOLDOUT_DIR" in command:
        raise CouldNotRun(
            "`checks.holdout` needs the evaluator's `holdout_dir`, which is not set.",
            permanent=True,
        )
    return command


def check_holdout(context: EvaluationContext) -> Section:
    """Run the held-out tests, unless the round has failed already."""
    if context.has_failed:
        return Section()
    suite, protected, folder = context.suite, context.protected, context.options.holdout_dir
    command = holdout_command(suite.runner.commands.holdout, folder)
    if command is None:
        return Section(details={"holdout": None})
    # Under the base's configuration, so that no hook of the work's has a say.
    guarded = protected.guarded(Reason.TEST_CONFIGURATION, Reason.HOLDOUT_SCRIPT)
    run = _run(suite, protected.with_base_copies(guarded), command, folder)
    if run.outcome in ("empty", "no_setup") or run.exit_code in CANNOT_START:
        raise CouldNotRun(
            "`checks.holdout` ran no test. Its output is in `ailang coordinator logs`.",
            permanent=True,
        )
    if run.outcome == "green" and not run.having("failed") and not _dodged(suite, run, folder):
        return Section(details={"holdout": "passed"})
    problem = "The work fails held-out tests of what the sprint asks for."
    fix = (
        "Read the design doc and the criteria again, and implement the general case, not the"
        " examples."
    )
    return Section(
        findings=[Finding(category="holdout", issue=problem, suggestion=fix, severity="high")],
        hard_fails=[HardFail(condition=Condition.HOLDOUT_FAILED, details=problem)],
        details={"holdout": "failed"},
    )


def _run(suite: Suite, commit: str, command: str, folder: Path | None) -> SuiteRun:
    """Run the command in a checkout of its own, since it may copy the tests into that."""
    env = {"AILANG_HOLDOUT_DIR": str(folder)} if folder else None
    with suite.runner.temporary_directory(commit, "holdout") as directory:
        directory.access = Access(readable=(folder,) if folder else ())
        return suite.machine.confirmed(
            lambda: suite.run_in(directory, command, env=env),
            lambda run: run.outcome in ("red", "hung"),
        )


def _dodged(suite: Suite, run: SuiteRun, folder: Path | None) -> bool:
    """Return whether the code ended the run before it could report, or made tests skip."""
    if not run.results:
        return bool(_run(suite, suite.runner.base, run.command, folder).results)
    if not (folder and run.having("skipped")):
        return not run.having("passed")
    sources = (
        file.read_bytes()
        for file in folder.rglob("*")
        if file_kinds.is_code(file.name) and file.is_file()
    )
    return not run.having("passed") or not any(
        re.search(rb"(?i)skip|xfail|todo|ignore", s) for s in sources
    )
