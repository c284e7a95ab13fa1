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

STATUS_CONTEXT = "ailang/evaluation"
# The description of the green status on a commit that is no sprint's.
NOT_A_SPRINT = "Not a sprint's work, so it is not evaluated"
ESCALATION = Label(ESCALATION_LABEL, "d93f0b", "The agents cannot go on without a person")
REVISION = Label(REVISION_LABEL, "5319e7", "Added by an approver: send the comments to the agent")


def all_labels(route: Route) -> list[Label]:
    """Return the definition of every label that the coordinator sets or reads."""
    return [
        Label(route.needs_label, "fbca04", "Passed its evaluation, and waits for an approver"),
        ESCALATION,
        Label(route.approved_label, "0e8a16", "Added by an approver: merge the judged commit"),
        REVISION,
    ]


def show_sprint(sync: PullRequestSync, pull: Pull, workspace: Workspace) -> None:
    """Bring the commit statuses, the comment and the labels of `pull` up to date.

    For a new verdict it also stores when that was shown, since only a later label can approve it.
    """
    sprint, record = sync.sprint, sync.record
    is_new_verdict = sprint.state in NEEDS_PERSON and record.shown_step != sprint.step
    if is_new_verdict:
        sync.forge.ensure_labels(all_labels(sprint.route))
        watermark = max((each.id for each in sync.forge.labellings(pull.number)), default=0)
        sync.update(showing_step=sprint.step, watermark=watermark)
    _set_statuses(sync, pull, workspace)
    shown_at = _write_comment(sync, pull)
    if is_new_verdict:
        sync.update(shown_step=sprint.step, shown_at=shown_at or record.shown_at)
    # Last, since whoever sees one of these may answer at once.
    definitions = {label.name: label for label in all_labels(sprint.route)}
    for name, wanted in label_rules.status_labels(sprint).items():
        present = label_rules.is_in(name, pull.labels)
        if wanted and not present:
            sync.forge.add_label(pull.number, definitions[name])
        elif present and not wanted:
            sync.forge.remove_label(pull.number, name)


def confirm_shown(sync: PullRequestSync, pull: Pull) -> None:
    """Record the verdict as shown if the comment has it, although the write seemed to fail.

    The reply to that write may have been lost, and a person may have added a label since.
    """
    step = sync.sprint.step
    if sync.record.showing_step == step != sync.record.shown_step:
        comment = sync.own_comment(pull.number, pull_wording.verdict_mark(sync.sprint))
        if comment and comment.body.strip() == _comment_body(sync).strip():
            sync.update(shown_step=step, shown_at=comment.updated_at)


def wanted_statuses(sprint: Sprint) -> dict[str, tuple[CheckState, str]]:
    """Return the state and the description of the status that each commit should have."""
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
    elif sprint.judged and sprint.judged_commit:
        # The design doc's commit, and one that only brings in the base, have the last verdict.
        found[sprint.commit] = found[sprint.judged_commit]
    elif sprint.state in (*NEEDS_PERSON, State.EVALUATING):
        found[sprint.commit] = ("pending", "Not judged yet")
    return found


def _was_exempted(sync: PullRequestSync, commit: str) -> bool:
    """Return whether `commit` got a green status as someone's own, before it was the sprint's."""
    return commit not in sync.record.statuses and any(
        (check.name, check.description) == (STATUS_CONTEXT, NOT_A_SPRINT)
        for check in sync.forge.checks(commit)
    )


def _set_statuses(sync: PullRequestSync, pull: Pull, workspace: Workspace) -> None:
    branch = f"refs/heads/{sync.sprint.branch}"
    wanted = wanted_statuses(sync.sprint)
    if pull.state == "open" and pull.head not in wanted and _was_exempted(sync, pull.head):
        wanted[pull.head] = ("pending", "Not judged yet")
    for commit, (state, description) in wanted.items():
        shown = f"{state} {description}"
        # A commit that was rewritten away before it was pushed is unknown to the forge.
        if sync.record.statuses.get(commit) != shown and (
            commit in sync.record.statuses or workspace.is_ancestor(commit, branch)
        ):
            sync.forge.set_status(
                commit, CommitStatus(STATUS_CONTEXT, state, description, pull.url)
            )
            sync.update(statuses={**sync.record.statuses, commit: shown})


def _comment_body(sync: PullRequestSync) -> str:
    sprint = sync.sprint
    with sync.ctx.db.read() as tx:
        stored = reports.get(tx, sprint.sprint_id, sprint.spent) if sprint.spent else None
    report = Report.model_validate(stored) if stored else None
    checks = sync.record.checks_on(sprint.commit)
    return pull_wording.verdict(sprint, report, sync.options.approvers, checks)


def _write_comment(sync: PullRequestSync, pull: Pull) -> float | None:
    """Write the verdict comment. Return the forge's time of that, or None if it is up to date."""
    sprint, record, body = sync.sprint, sync.record, _comment_body(sync)
    digest = hashlib.sha256(body.encode()).hexdigest()
    if digest == record.comment_digest:
        return None
    written = sync.forge.edit_comment(record.comment_id, body) if record.comment_id else None
    # It may have been added just before a crash.
    if not written and (lost := sync.own_comment(pull.number, pull_wording.verdict_mark(sprint))):
        written = sync.forge.edit_comment(lost.id, body)
    written = written or sync.forge.add_comment(pull.number, body)
    sync.update(comment_id=written.id, comment_digest=digest)
    return written.updated_at
