"""Turns a typed message into an event. All git work happens here, before any transaction."""

from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import ValidationError

from coordinator.domain import events, executor_summary, machine, names
from coordinator.domain.contract import Contract, Progress
from coordinator.domain.documents import dump_json, first_text, printable, shorten
from coordinator.domain.errors import BadInput, Conflict
from coordinator.domain.evidence_summary import task_line
from coordinator.domain.messages import (
    BlockedNotice,
    DisputeNotice,
    Graded,
    ImplementationComplete,
    Located,
    Payload,
    PlanReady,
)
from coordinator.domain.plan import Plan
from coordinator.domain.sprint import OPEN, Sprint, State, Work
from coordinator.domain.sprint_file import read_dependencies
from coordinator.domain.task_files.recognition import nothing_open
from coordinator.repo import sprint_documents
from coordinator.repo.upstream import behind_warnings
from coordinator.repo.workspace import Workspace
from coordinator.runners.masking import Secrets
from coordinator.service import branches, plan_intake
from coordinator.service.context import Context
from coordinator.store import sprints


@dataclass(frozen=True)
class Intake:
    """The event that a typed message stands for, with what is to be stored beside it."""

    sprint: Sprint
    event: events.Event
    contract: Contract | None = None
    progress: Progress | None = None
    warnings: list[str] = field(default_factory=list)
    plan: Plan | None = None


def prepare(ctx: Context, sprint: Sprint, payload: Payload) -> Intake:
    """Check a typed message against its sprint and repository, and return its event."""
    if isinstance(payload, PlanReady):
        return _submission(ctx, sprint, payload)
    if isinstance(payload, ImplementationComplete):
        return _handoff(ctx, sprint, payload)
    if sprint.state is State.NEW:
        raise Conflict(
            f"There is no sprint {sprint.sprint_id}, so it takes no {payload.type}. A sprint "
            "starts with `ailang sprint submit` or with implementation_complete."
        )
    if isinstance(payload, DisputeNotice):
        with ctx.db.read() as tx:
            contract = sprints.contract(tx, sprint.sprint_id)[0] if sprint.plan_id else None
        return Intake(sprint, dispute(_masked(ctx, payload.reason), contract))
    return Intake(sprint, event_of(payload))


def _masked(ctx: Context, text: str) -> str:
    secrets = Secrets()
    secrets.add(ctx.secrets())
    return secrets.mask(printable(text))


def dispute(
    reason: str, contract: Contract | None = None, summary: str | None = None
) -> events.Disputed:
    """Return the event of a dispute, whose reason is cut to one line."""
    tests = contract.disputed_tests(reason) if contract else ()
    return events.Disputed(shorten(reason, 1400), summary, tests)


def event_of(payload: Payload) -> events.Event:
    """Return the event of a verdict, a dispute or `blocked`, which need no repository."""
    if isinstance(payload, Graded):
        return events.VerdictGiven(payload.evaluation_round, payload.verdict(), payload.commit)
    if isinstance(payload, DisputeNotice):
        return dispute(payload.reason)
    assert isinstance(payload, BlockedNotice)
    return events.Blocked(payload.reason)


def _branch(sprint: Sprint, payload: Located) -> str | None:
    branch = payload.branch or sprint.branch
    if sprint.managed:
        branch = branch or names.default_branch(sprint.sprint_id)
    # A pull request cannot follow its sprint to another branch.
    fixed = sprint.route.executor.kind == "launched" or (sprint.route.forge and sprint.seen_commits)
    if sprint.branch not in (None, branch) and fixed:
        raise machine.refusal(sprint, f"Its branch is {sprint.branch}, not {branch}.")
    if branch and branch == sprint.route.base_branch:
        raise BadInput(f"{branch} is the base branch. Put the work on a branch of its own.")
    return branch


def _with_paths(sprint: Sprint, payload: Located, contract: Contract | None) -> Sprint:
    if contract is None:
        paths = (payload.sprint_json_path, payload.design_doc_path)
    else:
        paths = (
            contract.sprint.path if contract.sprint else None,
            contract.design_doc.path if contract.design_doc else None,
        )
    task = task_line(
        contract.task() if contract else first_text(payload.sprint or {}, "description")
    )
    return sprint.but(sprint_json_path=paths[0], design_doc_path=paths[1], task=task)


def _submission(ctx: Context, sprint: Sprint, payload: PlanReady) -> Intake:
    if sprint.state is not State.NEW:
        kept = "It was submitted before, and keeps that snapshot until `retry --reload-sprint`."
        return Intake(sprint, events.Submitted(), warnings=[kept] if sprint.managed else [])
    branch = _branch(sprint, payload)
    if not sprint.managed:
        sprint = sprint.but(branch=branch, depends_on=read_dependencies(payload.sprint or {}))
        return Intake(_with_paths(sprint, payload, None), events.Submitted())
    workspace, base = ctx.base(sprint.route)
    workspace.check_sprint_branch(branch or "")
    head = workspace.heads().get(branch or "")
    if head and not workspace.is_ancestor(head, base):
        sprint = sprint.but(submitted_head=head)
    plan = plan_intake.plan_for(ctx, sprint, payload.plan_revision)
    planned = plan.sprint(sprint.sprint_id) if plan else None
    sprint = plan_intake.with_plan(sprint, plan) if plan else sprint
    contract = sprint_documents.snapshot(
        workspace,
        payload,
        base,
        head,
        submitted=True,
        sprint_text=None if payload.sprint is None else dump_json(payload.sprint, indent=2) + "\n",
        planned=planned.contract if planned else None,
    )
    if not contract.criteria():
        raise BadInput(contract.no_criteria())
    file = contract.sprint_file()
    sprint = sprint.but(branch=branch, depends_on=file.depends_on if file else ()).building_on(base)
    _refuse_cycle(ctx, workspace, sprint, base)
    return Intake(
        _with_paths(sprint, payload, contract),
        events.Submitted(),
        contract,
        warnings=[
            *contract.warnings,
            *nothing_open(contract),
            *sprint_documents.rules_warnings(workspace, base),
            *behind_warnings(workspace, sprint.route.base_branch or "", base),
        ],
        plan=plan,
    )


def _refuse_cycle(ctx: Context, workspace: Workspace, sprint: Sprint, base: str) -> None:
    """Raise if the files of sprints that are not submitted yet lead back to this one."""
    paths: list[tuple[str, ...]] = [(sprint.sprint_id, name) for name in sprint.depends_on]
    seen = set()
    for path in paths:
        if path[-1] == sprint.sprint_id:
            raise BadInput(
                f"These sprints depend on each other in a cycle: {' -> '.join(path)}. Take one out"
                " of its `depends_on`."
            )
        with ctx.db.read() as tx:
            if path[-1] in seen or sprints.find(tx, path[-1]):
                continue
        seen.add(path[-1])
        with suppress(BadInput, ValidationError):
            located = Located(sprint_id=path[-1])
            file = sprint_documents.snapshot(
                workspace, located, base, None, submitted=True
            ).sprint_file()
            paths += [(*path, name) for name in (file.depends_on if file else ())]


def _handoff(ctx: Context, sprint: Sprint, payload: ImplementationComplete) -> Intake:
    new = sprint.state is State.NEW
    branch = _branch(sprint, payload)
    summary = executor_summary.bounded(_masked(ctx, payload.summary)) if payload.summary else ""
    if not sprint.managed or not (new or sprint.state in (State.IMPLEMENTING, State.EVALUATING)):
        handoff = events.HandedOff(Work(branch=branch, commit=payload.commit), summary=summary)
        return Intake(_with_paths(sprint, payload, None) if new else sprint, handoff)
    workspace, base = branches.base_of(ctx, sprint, strictly=True)
    workspace.check_sprint_branch(branch or "")
    workspace.adopt(branch or "", sprint.sprint_id, sprint.seen_commits)
    commit = _submitted_commit(workspace, branch or "", payload.commit)
    if new:
        plan_intake.refuse_handoff(ctx, sprint)
        contract = sprint_documents.snapshot(workspace, payload, base, commit, submitted=False)
        sprint = _with_paths(sprint, payload, contract)
        _refuse_fresh_start(ctx, workspace, sprint, base, commit)
    else:
        with ctx.db.read() as tx:
            contract, _ = sprints.contract(tx, sprint.sprint_id)
    progress = sprint_documents.progress_on_branch(workspace, contract, base, commit)
    if payload.sprint is not None and contract.sprint and contract.sprint.loose:
        progress[contract.sprint.path] = dump_json(payload.sprint, indent=2)
    work = sprint_documents.describe_work(workspace, contract, progress, base, commit)
    workspace.keep(sprint.sprint_id, commit)
    return Intake(
        sprint,
        events.HandedOff(work.model_copy(update={"branch": branch}), summary=summary),
        contract if new else None,
        progress,
        list(contract.warnings) if new else [],
    )


def _submitted_commit(workspace: Workspace, branch: str, named: str | None) -> str:
    head = workspace.heads().get(branch)
    if head is None:
        raise BadInput(
            f"The branch {branch} does not exist in {workspace.name}. Push it, or name the right "
            "one as `branch_name`."
        )
    commit = workspace.resolve(named) if named else head
    if commit is None or not workspace.is_ancestor(commit, head):
        raise BadInput(f"Commit {named} is not on the branch {branch}. Push it first.")
    return commit


def _refuse_fresh_start(
    ctx: Context, workspace: Workspace, sprint: Sprint, base: str, commit: str
) -> None:
    """Raise if failing work comes back under a new branch and sprint id to get more rounds."""
    with ctx.db.read() as tx:
        others = [record.sprint for record in sprints.listing(tx, OPEN)]
    own = set(workspace.run("rev-list", f"{base}..{commit}").text.split())
    for other in others:
        failing = other.state is State.NEEDS_HUMAN_REVIEW or not other.last_passed
        if (
            failing
            and other.route.workspace == sprint.route.workspace
            and own & {r.commit for r in other.rounds}
        ):
            raise machine.refusal(
                other, f"{sprint.sprint_id} builds on its work, so a person must decide first."
            )
