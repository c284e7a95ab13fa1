"""Checks that the repository's own commands work on its base, as the evaluator runs them."""

from collections.abc import Iterator
from dataclasses import replace

from coordinator.config.schema import Agent
from coordinator.config.settings import Pair
from coordinator.domain.contract import Contract
from coordinator.domain.documents import dump_json
from coordinator.domain.errors import CoordinatorError, CouldNotRun
from coordinator.domain.names import literal_glob
from coordinator.domain.sprint import Route
from coordinator.evals.agent_resolver import AgentResolver
from coordinator.evals.eval_file import SUFFIX, read_eval
from coordinator.evaluation.checks.code_under_test import break_the_source
from coordinator.evaluation.checks.holdout import holdout_command
from coordinator.evaluation.checks.lint import (
    StaticCheck,
    StaticRun,
    run_static_check,
    static_checks,
)
from coordinator.evaluation.gate.running import eval_agent_and_judge
from coordinator.evaluation.gate.selection import EvalSelection
from coordinator.evaluation.parsing.results import SuiteRun
from coordinator.evaluation.rules import Rules
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.evaluation.running.missing_inputs import missing_files, missing_inputs
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Subject
from coordinator.repo.sprint_documents import RULES_FILE, rules_warnings
from coordinator.repo.workspace import Workspace
from coordinator.runners.process import Shell
from coordinator.setup.diagnosis import Diagnosis, diagnose


def rules_file(workspace: Workspace, base: str, route: Route) -> Diagnosis:
    name = "evaluation file"
    if rules_warnings(workspace, base):
        push = ", and push it" if route.forge else ""
        return Diagnosis(
            name,
            "problem" if workspace.entry(base, RULES_FILE) is None else "warning",
            f"Your {RULES_FILE} is not what {route.base_branch} has, and only that counts. Commit "
            f"it there{push}.",
        )
    if workspace.entry(base, RULES_FILE):
        return Diagnosis(name, "ok", f"{RULES_FILE} is on {route.base_branch}.")
    return Diagnosis(name, "ok", "There is none, so the checks are detected.")


def commands(
    workspace: Workspace, base: str, route: Route, shell: Shell, *, quick: bool
) -> Iterator[Diagnosis]:
    """Run each project's set-up, tests and static checks in a clean checkout of the base."""
    runner = CheckRunner(workspace, base, route.base_branch or "", shell)
    for diagnosis in _commands(runner, quick=quick):
        yield replace(diagnosis, detail=shell.log.secrets.mask(diagnosis.detail))


def _commands(runner: CheckRunner, *, quick: bool) -> Iterator[Diagnosis]:
    try:
        suite = Suite(runner, None)
        directory = None if quick else runner.directory(runner.base)
    except CoordinatorError as error:
        yield Diagnosis("tests", "problem", str(error))
        return
    if directory is None:
        yield Diagnosis("tests", "ok", f"`{suite.command}` was not run.")
        return
    runs = {}
    for folder in suite.commands:
        runs[folder] = run = suite.run_project(directory, folder)
        yield _tests(suite, folder, run)
        if directory.failed_setup:
            return
    for check in static_checks(runner):
        yield _static(runner, check, run_static_check(runner, directory.commit, check))
    for folder, run in runs.items():
        if run.outcome == "green":
            yield _code_under_test(suite, folder, run)


def _tests(suite: Suite, folder: str, run: SuiteRun) -> Diagnosis:
    runner = suite.runner
    if run.outcome == "green" and run.results:
        return Diagnosis("tests", "ok", f"`{run.command}`: {len(run.having('passed'))} tests pass.")
    if run.outcome == "green":
        return Diagnosis(
            "tests",
            "warning",
            f"`{run.command}` exits 0, but gives no result for each test, so no test can verify a"
            " criterion. Have it write JUnit XML.",
        )
    ending = "found no test" if run.outcome == "empty" else runner.describe_exit(run.exit_code)
    what = "the set-up " if run.outcome == "no_setup" else ""
    failing = [
        f"{result.id}: {result.message}" if result.title else result.message
        for result in run.having("failed")[:5]
    ]
    lines = [
        f"In a clean checkout of {runner.base_branch}, {what}`{run.command}` {ending}:",
        *(f"  {line}" for line in failing or run.tail.split("\n")),
        _fix(suite, folder, run),
    ]
    return Diagnosis("tests", "problem", "\n".join(lines))


def _fix(suite: Suite, folder: str, run: SuiteRun) -> str:
    """Return advice for a failing base. Missing files are tried, and variables only named."""
    runner = suite.runner
    if files := missing_files(runner, run):
        copied = [*runner.rules.copied, *(f"/{literal_glob(file).lstrip('/')}" for file in files)]
        rules = runner.rules.model_copy(update={"copied": copied})
        trial = Suite(
            CheckRunner(runner.repo, runner.base, runner.base_branch, runner.shell, rules), None
        )
        if trial.run_project(trial.runner.directory(runner.base), folder).outcome == "green":
            return (
                f"It passes with your {', '.join(files)}, which git does not carry. Add"
                f" `copy: {dump_json(files)}` to {RULES_FILE}, and commit that."
            )
    return missing_inputs(runner, run) or (
        f"Repair it, or set `checks.setup` and `checks.test` in {RULES_FILE}. A variable that it"
        " needs goes in the evaluator's `env`."
    )


def _static(runner: CheckRunner, check: StaticCheck, run: StaticRun) -> Diagnosis:
    if run.ok:
        return Diagnosis(check.kind, "ok", f"`{check}` is clean.")
    ending = "rewrites files" if run.finished.ok else runner.describe_exit(run.finished.exit_code)
    output = "".join(f"\n  {line}" for line in run.finished.tail(10).split("\n"))
    if run.cannot_run:
        fix = f"Install it in `checks.setup`, or set `checks.{check.kind}`."
        return Diagnosis(check.kind, "problem", f"`{check}` {ending}:{output}\n{fix}")
    if check.kind != "lock" and any(diagnostic.file for diagnostic in run.found):
        detail = f"`{check}` {ending}. Findings that the base has cost a sprint nothing."
        return Diagnosis(check.kind, "ok", detail)
    fix = (
        "Until it passes on the base, it may miss what a sprint breaks. Repair that, or remove it."
    )
    return Diagnosis(check.kind, "warning", f"`{check}` {ending}:{output}\n{fix}")


def _code_under_test(suite: Suite, folder: str, run: SuiteRun) -> Diagnosis:
    name = "code under test"
    try:
        reaction = break_the_source(suite, suite.runner.base, folder, run)
    except CouldNotRun as error:
        return Diagnosis(name, "problem", str(error))
    if reaction == "stops":
        return Diagnosis(
            name,
            "warning",
            f"With an error planted in the source, `{run.command}` stops before any test fails, so"
            " it cannot be shown that the tests use this checkout. Move the linter or type check"
            " that it begins with to `checks.lint` or `checks.types`.",
        )
    if reaction == "fails":
        return Diagnosis(name, "ok", f"`{run.command}` fails when the checkout's source is broken.")
    return Diagnosis(
        name,
        "warning",
        f"`{run.command}` passes even with every source file broken, so a pass will show little."
        " Set `checks.test` to a command that runs the code.",
    )


def holdout(rules: Rules, pair: Pair) -> Iterator[Diagnosis]:
    if pair.holdout_dir or rules.checks.holdout:
        command = rules.checks.holdout or None
        yield diagnose("holdout", lambda: f"`{holdout_command(command, pair.holdout_dir)}` is set.")


def gate(
    workspace: Workspace, base: str, route: Route, rules: Rules, resolver: AgentResolver
) -> dict[str, Agent]:
    """Return the agents that the eval gate needs. Raises the errors that a round would."""
    nothing = Contract(origin="submission")
    subject = Subject(workspace, "", 1, base, base, route.base_branch or "", nothing, {})
    selection = EvalSelection(subject, rules.evals)
    selection.baseline()
    files = [path for path in selection.gating if path.endswith(SUFFIX)]
    for path in files:
        read_eval(workspace.document(base, path) or "", path)
    return {
        agent.id: agent
        for agent in (eval_agent_and_judge(resolver, rules.evals) if files else ())
        if agent
    }
