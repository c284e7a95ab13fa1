"""One evaluation of a repository, with no daemon, database or configuration. It moves nothing."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from coordinator.config.paths import user_cache, write_atomically
from coordinator.config.settings import Pair, Settings
from coordinator.domain import names
from coordinator.domain.documents import dump_json
from coordinator.domain.errors import BadInput, Conflict, CouldNotRun
from coordinator.domain.messages import Located
from coordinator.domain.report import Report
from coordinator.domain.times import timestamp
from coordinator.evals.agent_resolver import AgentResolver
from coordinator.evaluation.context import EvaluationOptions
from coordinator.evaluation.evaluator import evaluate
from coordinator.evaluation.gate.running import EvalAgents
from coordinator.evaluation.judge.choice import judge_of
from coordinator.evaluation.past_reports import past_reports
from coordinator.evaluation.subject import Subject
from coordinator.jobs.scratch import scratch_shell
from coordinator.repo import sprint_documents
from coordinator.repo.workspace import Workspace
from coordinator.runners.launch import shell_for_agent
from coordinator.runners.sandbox import Sandbox


@dataclass(frozen=True)
class EvaluationRequest:
    """What `ailang evaluate` was asked to judge, and with which settings."""

    located: Located
    base: str | None = None
    round: int | None = None
    # Variables to pass on to the checks, beyond the minimal set.
    env: tuple[str, ...] = ()
    # The configuration's pair for this repository: its judge, holdout tests and merge branch.
    pair: Pair | None = None
    holdout_dir: Path | None = None
    sandbox: Sandbox | None = None
    # The agents that can run evals.
    settings: Settings | None = None


@dataclass(frozen=True)
class Evaluation:
    """A finished evaluation: its report, where that was written, and any warnings."""

    report: Report
    path: str
    warnings: list[str]


def evaluate_here(
    root: Path, request: EvaluationRequest, on_step: Callable[[str], None] = lambda _: None
) -> Evaluation:
    """Evaluate a branch of the repository at `root`, and write the report there."""
    workspace, located = Workspace(root), request.located
    base_branch, base, commit = _commits(workspace, request)
    folder = root / names.REPORTS_FOLDER
    earlier = [past for past in past_reports(folder)[0] if past.sprint_id == located.sprint_id]
    number = request.round or max((past.evaluation_round or 0 for past in earlier), default=0) + 1
    while not request.round and (folder / names.report_name(located.sprint_id, number)).exists():
        number += 1
    path = f"{names.REPORTS_FOLDER}/{names.report_name(located.sprint_id, number)}"
    taken = Conflict(f"{path} exists, and a report is never overwritten. Leave out --round.")
    if (root / path).exists():
        raise taken
    contract = sprint_documents.snapshot(workspace, located, base, commit, submitted=False)
    progress = sprint_documents.progress_on_branch(workspace, contract, base, commit)
    subject = Subject(
        workspace, located.sprint_id, number, commit, base, base_branch, contract, progress
    )
    agent = request.pair.evaluator if request.pair else None
    with scratch_shell(request.env, request.sandbox) as bare:
        bare.log.on_step = on_step
        shell = shell_for_agent(bare, agent)
        holdout = request.holdout_dir or (request.pair.holdout_dir if request.pair else None)
        eval_agents = EvalAgents(
            AgentResolver(request.settings, request.pair) if request.settings else None
        )
        options = EvaluationOptions(
            shell, user_cache(), judge_of(agent, shell), holdout, eval_agents=eval_agents
        )
        report = shell.log.secrets.mask_prose(evaluate(subject, options, timestamp(time.time())))
    before = [past for past in earlier if (past.evaluation_round or 0) < number]
    scores = [past.total_score for past in before if past.total_score is not None]
    report = report.model_copy(update={"score_progression": (*scores, report.total_score)})
    text = dump_json(report.model_dump(mode="json"), indent=2) + "\n"
    if not write_atomically(root / path, text, replace=False):
        raise taken
    warnings = [*contract.warnings, *sprint_documents.rules_warnings(workspace, base)]
    dirty = workspace.run("--no-optional-locks", "status", "--porcelain", "-uno").text
    if dirty and commit == workspace.resolve("HEAD"):
        warnings.append("The checkout has uncommitted changes. Only what is committed was judged.")
    return Evaluation(report, path, warnings)


def _commits(workspace: Workspace, request: EvaluationRequest) -> tuple[str, str, str]:
    """Return the base's name and commit, and the commit to judge. CI may have only `origin/`."""

    def find(name: str) -> str | None:
        revisions = (f"refs/heads/{name}", f"refs/remotes/origin/{name}", name)
        return next(filter(None, map(workspace.resolve, revisions)), None)

    branch = request.located.branch or workspace.current_branch()
    remote = [
        ref.removeprefix("refs/remotes/origin/") for ref in workspace.refs("refs/remotes/origin")
    ]
    known = {*workspace.heads(), *remote}
    configured = request.base or (request.pair.merge_branch if request.pair else None)
    # The branch under judgement is taken for the default branch only if it has such a name.
    base_branch = configured or workspace.default_branch(
        known - ({branch or ""} - _main_lines(workspace))
    )
    base = find(base_branch) if base_branch else None
    if base_branch is None or base is None:
        name = base_branch or "BASE"
        missing = f"The base branch {name} does not exist" if base_branch else "No base branch is"
        raise CouldNotRun(
            f"{missing} in this checkout. Fetch it with `git fetch origin "
            f"{name}:refs/remotes/origin/{name}`, and name it with --base.",
            permanent=True,
        )
    if branch == base_branch:
        raise BadInput(
            f"{branch} is the base branch. Switch to the sprint's branch, or use --branch or"
            " --base."
        )
    # Not through `find`, which would take `origin/HEAD` for it.
    commit = find(branch) if branch else workspace.resolve("HEAD")
    if commit is None:
        raise BadInput(f"The branch {branch} does not exist here. Fetch it, or name another.")
    try:
        workspace.fork_point(base, commit)
    except BadInput as error:
        raise CouldNotRun(str(error), permanent=True) from None
    return base_branch, base, commit


def _main_lines(workspace: Workspace) -> set[str]:
    origin = workspace.attempt("symbolic-ref", "-q", "refs/remotes/origin/HEAD").text
    return {*names.MAIN_LINES, origin.removeprefix("refs/remotes/origin/")}
