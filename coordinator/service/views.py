"""Read-only queries: sprints, reports, events and the status, as the API returns them."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from coordinator.domain import wording
from coordinator.domain.access import Caller
from coordinator.domain.errors import BadInput
from coordinator.domain.evidence_summary import EvidenceSummary
from coordinator.domain.names import report_name
from coordinator.domain.pull_record import PullRecord
from coordinator.domain.report import Attention, Finding, RequestResult, TestChange, Value
from coordinator.domain.rubric import Result
from coordinator.domain.spending import Spend
from coordinator.domain.sprint import NEEDS_PERSON, WORKING, Approval, Dispute, State
from coordinator.domain.times import timestamp
from coordinator.domain.urls import without_credentials
from coordinator.queue import job_table
from coordinator.queue.kinds import KINDS
from coordinator.service import report_files
from coordinator.service.context import Context
from coordinator.service.evidence import evidence_of
from coordinator.store import history, inbox, pull_records, reports, spending, sprints
from coordinator.store.database import Transaction

WaitingOn = Literal[
    "approval",
    "decision",
    "dependency",
    "forge",
    "claim",
    "answer",
    "job",
    "time",
    "worker",
    "base",
]


class RoundView(Value):
    """The result of one round."""

    round: int
    result: Result
    score: int
    commit: str | None
    hard_fails: tuple[str, ...]
    report_path: str


class OpenFinding(Finding):
    """A finding of the last round, with the round since which it has been open."""

    since_round: int


class PullView(Value):
    """A sprint's pull request."""

    number: int
    url: str
    # The checks that fail on the sprint's commit, whether or not they are required.
    red_checks: tuple[str, ...] = ()


class SprintView(Value):
    """A sprint: its state, its rounds, and what it waits for."""

    sprint_id: str
    state: State
    evidence: EvidenceSummary
    round: int
    max_rounds: int
    attempt: int
    depends_on: tuple[str, ...]
    # The unmerged sprint on whose work this one builds.
    stacked_on: str | None
    # The executor is settling a conflict of passed work, which spends no round.
    settling: bool
    conflict_files: tuple[str, ...]
    # The commit that was approved before a conflict, and a patch of what has changed since.
    approved_before: str | None
    changed_since_approval: str
    sprint_json_path: str | None
    design_doc_path: str | None
    branch: str | None
    base_branch: str | None
    workspace: str | None
    executor: str
    evaluator: str
    judged_commit: str | None
    commit: str | None
    merged_commit: str | None
    labels: list[str]
    scores: list[int]
    rounds: list[RoundView]
    open_findings: list[OpenFinding]
    test_changes: tuple[TestChange, ...]
    # It passed with every criterion shown, the change among them, and nothing in `attention`.
    proven: bool
    # After a pass: whether it is proven and if not why, in words for people.
    proof: str | None
    attention: tuple[Attention, ...]
    requests: tuple[RequestResult, ...]
    executor_summary: str
    dispute: Dispute | None
    # While a dispute is open: the tests that it names, and how a person decides it.
    dispute_lines: list[str]
    plan_id: str | None
    acceptance_tests: tuple[str, ...]
    approval: Approval | None
    reason: str | None
    # What its blocked agent has said. A rejection's feedback answers it.
    question: str | None
    # What it waits for, in words for people and as a value for programs.
    waiting_for: str | None
    waiting_on: WaitingOn | None
    next_commands: list[str]
    # Null is unknown: a script, or an agent that runs elsewhere, reports no cost.
    cost_usd: float | None
    spend: Spend
    pull_request: PullView | None
    # Whether the forge is still to be told of this state, and why the last try failed.
    publishing: bool
    publishing_problem: str | None
    created_at: str
    updated_at: str


def _readable_record(tx: Transaction, caller: Caller, sprint_id: str) -> sprints.SprintRecord:
    record = sprints.get(tx, sprint_id)
    caller.require_can_read(sprint_id, record.sprint.route)
    return record


def sprint(ctx: Context, caller: Caller, sprint_id: str) -> SprintView:
    """Return a sprint, if the caller may read it."""
    with ctx.db.read() as tx:
        view = view_of(ctx, tx, _readable_record(tx, caller, sprint_id))
    # Whoever has seen a round's score finds its report file in place.
    report_files.write_pending(ctx)
    return view


def page(
    ctx: Context, caller: Caller, states: Sequence[State] | None, cursor: str | None, limit: int
) -> tuple[list[SprintView], str | None]:
    """Return a page of the sprints that the caller may see, newest first, and the next cursor."""
    after = _read_cursor(cursor) if cursor else None
    records: list[sprints.SprintRecord] = []
    with ctx.db.read() as tx:
        # One more than the page, to know whether another follows.
        while len(records) <= limit and (batch := sprints.page(tx, states, after, limit + 1)):
            records += [r for r in batch if caller.sees(r.sprint.sprint_id, r.sprint.route)]
            after = (batch[-1].created_at, batch[-1].sprint.sprint_id)
        views = [view_of(ctx, tx, record) for record in records[:limit]]
    report_files.write_pending(ctx)
    if len(records) <= limit:
        return views, None
    # A position and not a count, so sprints that are added or deleted meanwhile shift no page.
    last = records[limit - 1]
    return views, f"{last.created_at!r}_{last.sprint.sprint_id}"


def _read_cursor(cursor: str) -> tuple[float, str]:
    if match := re.fullmatch(r"([0-9]{1,12}\.[0-9]{1,20})_([\w.+-]+)", cursor):
        return float(match[1]), match[2]
    raise BadInput("cursor: give the `next_cursor` of the page before.")


def view_of(ctx: Context, tx: Transaction, record: sprints.SprintRecord) -> SprintView:
    """Return the view of a stored sprint."""
    sprint, route = record.sprint, record.sprint.route
    folder = ctx.reports_folder(route)
    spend = spending.of_sprint(tx, sprint.sprint_id)
    counted = spend.runs and "external" not in (route.executor.kind, route.evaluator.kind)
    row = pull_records.find(tx, sprint.sprint_id) if route.forge else None
    pull = row.data if row else PullRecord()
    waiting_on, waiting = _waiting_for(ctx, tx, record)
    if waiting and pull.problem and not sprint.held:
        waiting = f"{waiting.rstrip('.')}. The forge is not up to date: {pull.problem}"
    return SprintView(
        **{name: getattr(sprint, name) for name in _SHOWN_AS_IS},
        evidence=evidence_of(tx, sprint),
        base_branch=route.base_branch,
        stacked_on=sprint.open_parent.sprint_id if sprint.open_parent else None,
        workspace=route.workspace and without_credentials(route.workspace),
        executor=route.executor.id,
        evaluator=route.evaluator.id,
        rounds=[
            RoundView(
                round=outcome.number,
                report_path=str(folder / report_name(sprint.sprint_id, outcome.number)),
                **outcome.model_dump(include={"result", "score", "commit", "hard_fails"}),
            )
            for outcome in sprint.rounds
        ],
        open_findings=[
            OpenFinding(**finding.model_dump(), since_round=since)
            for finding, since in sprint.open_findings()
        ],
        dispute_lines=[*wording.planners_side(sprint), wording.how_to_decide(sprint)]
        if sprint.open_dispute
        else [],
        proof=wording.proof_summary(sprint),
        requests=sprint.rounds[-1].requests if sprint.rounds else (),
        waiting_for=waiting,
        waiting_on=waiting_on,
        pull_request=PullView(
            number=pull.number, url=pull.url or "", red_checks=pull.checks_on(sprint.commit).red
        )
        if pull.number
        else None,
        publishing=row is not None and row.due_at is not None,
        publishing_problem=pull.problem,
        next_commands=wording.next_commands(sprint) if sprint.state in NEEDS_PERSON else [],
        cost_usd=spend.cost_usd if counted else None,
        spend=spend,
        created_at=timestamp(record.created_at),
        updated_at=timestamp(record.updated_at),
    )


_SHOWN_AS_IS = (
    *("sprint_json_path", "design_doc_path"),
    *("sprint_id", "state", "round", "max_rounds", "attempt", "branch", "judged_commit", "commit"),
    *("merged_commit", "labels", "scores", "approval", "reason", "test_changes", "depends_on"),
    *("proven", "attention", "executor_summary", "dispute", "settling", "conflict_files"),
    *("approved_before", "changed_since_approval", "question", "plan_id", "acceptance_tests"),
)


def _waiting_for(
    ctx: Context, tx: Transaction, record: sprints.SprintRecord
) -> tuple[WaitingOn | None, str | None]:
    """Return what a sprint waits for, as a value for programs and as words for people."""
    sprint = record.sprint
    if sprint.state is State.AWAITING_APPROVAL:
        return "approval", "a person's approval"
    if sprint.state is State.NEEDS_HUMAN_REVIEW:
        return "decision", f"a person's decision. {sprint.reason}"
    if sprint.state is State.WAITING:
        others = ", ".join(sprint.awaits)
        if sprint.settling:
            return "dependency", f"{others} to settle its conflict in the same files first"
        stacks = sprint.route.stack and not sprint.awaits[1:]
        return "dependency", f"the {'pass or the ' * stacks}merge of {others}"
    if sprint.state not in WORKING:
        return None, None
    if sprint.state is State.MERGING and (parent := sprint.open_parent):
        return "dependency", f"the merge of {parent.sprint_id}, on which it is stacked"
    if sprint.held and sprint.held.kind == "turn":
        return "job", "its turn in the merge queue"
    if sprint.held and sprint.held.kind == "red_base":
        return "base", f"a repair of {sprint.route.base_branch}. {sprint.reason}"
    if sprint.held and sprint.held.kind != "parent":
        return "forge", f"the forge, since {timestamp(sprint.held.since)}. {sprint.reason}"
    retrying = f" (attempt {sprint.attempt}). {sprint.reason}" if sprint.reason else ""
    if sprint.held or (sprint.settling and not retrying):
        retrying = f", for a conflict with {sprint.target_branch}" if sprint.settling else ""
    if record.deadline is not None:
        party = sprint.acting
        action = "answer" if record.claimed else f"claim its work from the inbox {party.inbox}"
        words = f"{party.id} to {action}, until {timestamp(record.deadline)}{retrying}"
        return "answer" if record.claimed else "claim", words
    job = next(job for job in job_table.of_sprint(tx, sprint.sprint_id) if job.step == sprint.step)
    kind = KINDS[job.kind]
    if job.worker_id:
        return "job", f"{kind.description} to finish{retrying}"
    if job.run_at > tx.now and sprint.not_before:
        return "time", f"{timestamp(job.run_at)}, with no attempt spent. {sprint.reason}"
    if job.run_at > tx.now:
        return "time", f"{kind.description} to be tried again at {timestamp(job.run_at)}{retrying}"
    if job.kind == "merge" and any(
        other.worker_id and other.lane == job.lane
        for other in job_table.matching(tx, job_table.j.kind == "merge")
    ):
        return "job", "its turn in the merge queue"
    served = kind.priority_slot or job.workspace in ctx.settings.workspaces
    worker = (
        "a free worker of a running daemon"
        if served
        else "a daemon that has its workspace (`ailang coordinator add` there)"
    )
    return "worker", f"{worker}, to start {kind.description}{retrying}"


def report(ctx: Context, caller: Caller, sprint_id: str, round_number: int) -> dict[str, Any]:
    """Return the report of one round of a sprint."""
    with ctx.db.read() as tx:
        _readable_record(tx, caller, sprint_id)
        return reports.get(tx, sprint_id, round_number)


def events(ctx: Context, caller: Caller, after: int, sprint_id: str | None) -> list[dict[str, Any]]:
    """Return the events with an id above `after`, of one sprint or of all."""
    with ctx.db.read() as tx:
        if sprint_id:
            _readable_record(tx, caller, sprint_id)
        else:
            caller.require_person("follow all events")
        return history.since(tx, after, sprint_id)


def latest_event(ctx: Context) -> int:
    """Return the id of the newest event."""
    with ctx.db.read() as tx:
        return history.latest(tx)


def spend_by_day(ctx: Context, caller: Caller, days: int) -> list[dict[str, Any]]:
    """Return what agents used on each of the last `days` UTC days, newest first."""
    caller.require_person("see the spend")
    with ctx.db.read() as tx:
        moments = [tx.now - back * spending.DAY for back in range(days)]
        return [{"day": timestamp(m)[:10], **spending.of_day(tx, m).model_dump()} for m in moments]


def status(ctx: Context, caller: Caller) -> dict[str, Any]:
    """Return the mode and the workspaces, and the counts of sprints, jobs and unread mail."""
    with ctx.db.read() as tx:
        jobs, unread, counts = (
            job_table.counts(tx),
            inbox.unread_counts(tx, caller.sprint_id),
            sprints.counts(tx),
        )
        today = spending.of_day(tx, tx.now)
    return {
        "mode": "managed" if ctx.settings.workspaces else "relay",
        "config": str(ctx.settings.source) if ctx.settings.source else None,
        "state_folder": str(ctx.state.path),
        "workspaces": [without_credentials(workspace) for workspace in ctx.settings.workspaces],
        "sprints": counts,
        "jobs": {"running": jobs.running, "waiting": jobs.waiting},
        "spend_today": today.model_dump() if caller.is_person else None,
        "unread": {
            name: n for name, n in unread.items() if caller.is_person or name == caller.inbox
        },
    }
