"""Writes a sprint's state onto its pull request: the statuses, the one comment, and the labels."""

import hashlib

from coordinator.domain import label_rules, pull_wording
from coordinator.domain.report import Report
from coordinator.domain.sprint import (
    ESCALATION_LABEL,
    NEEDS_PERSON,
    REVISION_LABEL,
    Route,
    Sprint,
    State,
)
from coordinator.forge.interface import CheckState, CommitStatus, Label, Pull
from coordinator.jobs.pulls.sync_state import PullRequestSync
from coordinator.repo.workspace import Workspace
from coordinator.store import reports

CONTEXT = "ailang/evaluation"


def all_labels(route: Route) -> list[Label]:
    return [
        Label(route.needs_label, "fbca04", "Passed its evaluation, and waits for an approver"),
        Label(ESCALATION_LABEL, "d93f0b", "The agents cannot go on without a person"),
        Label(route.approved_label, "0e8a16", "Added by an approver: merge the judged commit"),
        Label(REVISION_LABEL, "5319e7", "Added by an approver: send the comments to the executor"),
    ]


def publish(desk: PullRequestSync, pull: Pull, workspace: Workspace) -> None:
    sprint, record = desk.sprint, desk.record
    fresh = sprint.state in NEEDS_PERSON and record.shown_step != sprint.step
    if fresh:
        desk.forge.ensure_labels(all_labels(sprint.route))
        watermark = max((each.id for each in desk.forge.labellings(pull.number)), default=0)
        desk.note(showing_step=sprint.step, watermark=watermark)
    _statuses(desk, pull, workspace)
    shown_at = _comment(desk, pull)
    if fresh:
        desk.note(shown_step=sprint.step, shown_at=shown_at or record.shown_at)
    # Last, since whoever sees one of these may answer at once.
    definitions = {label.name: label for label in all_labels(sprint.route)}
    for name, wanted in label_rules.status_labels(sprint).items():
        present = label_rules.is_in(name, pull.labels)
        if wanted and not present:
            desk.forge.add_label(pull.number, definitions[name])
        elif present and not wanted:
            desk.forge.remove_label(pull.number, name)


def confirm_shown(desk: PullRequestSync, pull: Pull) -> None:
    """The verdict may have been shown by a call whose reply was lost, and answered since."""
    step = desk.sprint.step
    if desk.record.showing_step == step != desk.record.shown_step:
        comment = desk.own_comment(pull.number, pull_wording.verdict_mark(desk.sprint))
        if comment and comment.body.strip() == _body(desk).strip():
            desk.note(shown_step=step, shown_at=comment.updated_at)


def _verdicts(sprint: Sprint) -> dict[str, tuple[CheckState, str]]:
    found: dict[str, tuple[CheckState, str]] = {}
    for outcome in sprint.rounds:
        if outcome.commit:
            state: CheckState = "success" if outcome.result == "pass" else "failure"
            found[outcome.commit] = (
                state,
                f"Round {outcome.number}: {outcome.result}, {outcome.score}/100",
            )
    if sprint.commit is None:
        return found
    if sprint.approval and sprint.approval.override:
        found[sprint.commit] = ("success", f"Overridden by {sprint.approval.by}")
    elif sprint.judged:
        # The design doc's commit, and one that only brings in the base, have the last verdict.
        found[sprint.commit] = found[sprint.judged_commit or ""]
    elif sprint.state in (*NEEDS_PERSON, State.EVALUATING):
        found[sprint.commit] = ("pending", "Not judged yet")
    return found


def _statuses(desk: PullRequestSync, pull: Pull, workspace: Workspace) -> None:
    branch = f"refs/heads/{desk.sprint.branch}"
    for commit, (state, description) in _verdicts(desk.sprint).items():
        said = f"{state} {description}"
        # A commit that was rewritten away before it was pushed is unknown to the forge.
        if desk.record.statuses.get(commit) != said and (
            commit in desk.record.statuses or workspace.is_ancestor(commit, branch)
        ):
            desk.forge.set_status(commit, CommitStatus(CONTEXT, state, description, pull.url))
            desk.note(statuses={**desk.record.statuses, commit: said})


def _body(desk: PullRequestSync) -> str:
    sprint = desk.sprint
    with desk.ctx.db.read() as tx:
        stored = reports.get(tx, sprint.sprint_id, sprint.spent) if sprint.spent else None
    report = Report.model_validate(stored) if stored else None
    return pull_wording.verdict(sprint, report, desk.options.approvers)


def _comment(desk: PullRequestSync, pull: Pull) -> float | None:
    """When it was written, if it had to be."""
    sprint, record, body = desk.sprint, desk.record, _body(desk)
    digest = hashlib.sha256(body.encode()).hexdigest()
    if digest == record.comment_digest:
        return None
    written = desk.forge.edit_comment(record.comment_id, body) if record.comment_id else None
    # It may have been added just before a crash.
    if not written and (lost := desk.own_comment(pull.number, pull_wording.verdict_mark(sprint))):
        written = desk.forge.edit_comment(lost.id, body)
    written = written or desk.forge.add_comment(pull.number, body)
    desk.note(comment_id=written.id, comment_digest=digest)
    return written.updated_at
