"""Whether the repository's own checks work on its base, where and how they will be run."""

from collections.abc import Iterator

from coordinator.config.schema import Agent
from coordinator.config.settings import Pair
from coordinator.domain.contract import Contract
from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.sprint import Route
from coordinator.evals.casting import Casting
from coordinator.evals.eval_file import SUFFIX, read_eval
from coordinator.evaluation.bench import Bench
from coordinator.evaluation.gate.running import cast
from coordinator.evaluation.gate.selection import Selection
from coordinator.evaluation.holdout import holdout_command
from coordinator.evaluation.rules import Rules
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing.suite import Suite
from coordinator.repo.papers import RULES_FILE, rules_warnings
from coordinator.repo.workspace import Workspace
from coordinator.runners.process import Shell
from coordinator.setup.diagnosis import Diagnosis, tried

_MISSING = ("not found", "No such file", "No module named")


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
    bench = Bench(workspace, base, route.base_branch or "", shell)
    yield (tests := tried("tests", lambda: _tests(Suite(bench, None), quick=quick)))
    if quick or tests.status == "problem" or bench.commands.lint is None:
        return
    finished = bench.at(base).run(bench.commands.lint)
    said = f"`{bench.commands.lint}` {bench.ending(finished.exit_code)}"
    if finished.ok:
        yield Diagnosis("lint", "ok", f"`{bench.commands.lint}` is clean.")
    elif finished.exit_code is None or any(sign in finished.tail(3) for sign in _MISSING):
        cause = shell.log.secrets.mask(shorten(finished.tail(3), 300))
        yield Diagnosis("lint", "problem", f"{said}: {cause} Install it, or set `checks.lint`.")
    else:
        yield Diagnosis("lint", "ok", f"{said}. Findings that the base has cost a sprint nothing.")


def _tests(suite: Suite, *, quick: bool) -> str:
    bench = suite.bench
    if quick:
        return f"`{suite.command}` was not run."
    run = suite.run(bench.base)
    if run.outcome == "green":
        counted = f"{len(run.having('passed'))} tests pass"
        detail = counted if run.results else "it exits 0, and gives no result for each test"
        return f"`{suite.command}`: {detail}."
    failing = ", ".join(result.id for result in run.having("failed")[:5])
    cause = bench.shell.log.secrets.mask(shorten(failing or run.tail[-400:], 400))
    ending = "found no test" if run.outcome == "empty" else bench.ending(run.exit_code)
    raise CouldNotRun(
        f"In a clean checkout of {bench.base_branch}, `{run.command}` {ending}: {cause} Repair it,"
        f" or set `checks.setup` and `checks.test` in {RULES_FILE}. A variable that it needs goes"
        " in the evaluator's `env`."
    )


def holdout(rules: Rules, pair: Pair) -> Iterator[Diagnosis]:
    if pair.holdout_dir or rules.checks.holdout:
        command = rules.checks.holdout or None
        yield tried("holdout", lambda: f"`{holdout_command(command, pair.holdout_dir)}` is set.")


def gate(
    workspace: Workspace, base: str, route: Route, rules: Rules, casting: Casting
) -> dict[str, Agent]:
    """The agents that it needs. Raises what a round would."""
    nothing = Contract(origin="submission")
    subject = Subject(workspace, "", 1, base, base, route.base_branch or "", nothing, {})
    selection = Selection(subject, rules.evals)
    selection.baseline()
    files = [path for path in selection.gating if path.endswith(SUFFIX)]
    for path in files:
        read_eval(workspace.document(base, path) or "", path)
    return {agent.id: agent for agent in (cast(casting, rules.evals) if files else ()) if agent}
