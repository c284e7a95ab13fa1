"""Writes the state of an issue's plan onto the issue: the one comment, and the labels."""

import hashlib

from coordinator.domain import issue_rules, issue_wording
from coordinator.domain.issue_rules import IssueFacts
from coordinator.domain.issues import APPROVED_LABEL, NEEDS_APPROVAL_LABEL
from coordinator.domain.label_rules import is_in
from coordinator.domain.plan import PlanState
from coordinator.forge.interface import Comment, Label
from coordinator.jobs.issues.sync_state import IssueSync
from coordinator.jobs.pulls.display import ESCALATION, REVISION

PLAN_LABELS = [
    Label(NEEDS_APPROVAL_LABEL, "fbca04", "Has a plan, which waits for an approver"),
    Label(APPROVED_LABEL, "0e8a16", "Added by an approver: start the plan"),
    ESCALATION,
    REVISION,
]


def issue_label(name: str) -> Label:
    """Return the definition of the label that has an issue planned."""
    return Label(name, "1d76db", "Added by an approver: have this issue planned")


def digest(text: str) -> str:
    """Return a digest of a comment's text. A forge may change its white space."""
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()


def check_shown(sync: IssueSync, own: Comment | None) -> None:
    """Bring the record of what is shown in line with the comment as it is.

    The reply to a write may have been lost, and anyone with write access can edit or delete it.
    """
    record, progress = sync.record, sync.record.progress
    if own is None or digest(own.body) not in record.comment_digests:
        sync.save(record.with_progress(shown_revision=None, showing_revision=None))
    elif progress.showing_revision and digest(own.body) == record.comment_digests[-1]:
        _record_shown(sync, own)


def _record_shown(sync: IssueSync, own: Comment) -> None:
    revision = sync.record.progress.showing_revision
    sync.save(
        sync.record.with_progress(
            shown_revision=revision, showing_revision=None, shown_at=own.updated_at
        )
    )


def show_issue(sync: IssueSync, facts: IssueFacts, own: Comment | None) -> None:
    """Bring the comment and the labels up to date.

    For a new revision it also stores when that was shown, since only a later label can approve it.
    """
    if not (own or issue_wording.deserves_a_comment(facts)):
        return
    ready = facts.plan_in(PlanState.READY) if sync.record.taken else None
    showing = None
    record = sync.record
    if ready and record.progress.shown_revision != ready.revision:
        sync.forge.ensure_labels(PLAN_LABELS)
        watermark = max((event.id for event in sync.forge.issue_events(sync.number)), default=0)
        showing, record = ready.revision, record.with_progress(watermark=watermark)
    body = issue_wording.comment(facts, sync.pulls)
    # The text that is there now stays acceptable, in case this write does not arrive.
    present = [digest(own.body)] if own and digest(own.body) in record.comment_digests else []
    record = record.but(comment_digests=(*present, digest(body)))
    sync.save(record.with_progress(showing_revision=showing))
    if own is None or digest(own.body) != digest(body):
        sync.renew()
        edited = sync.forge.edit_comment(own.id, body) if own else None
        own = edited or sync.forge.add_comment(sync.number, body)
    sync.save(sync.record.but(comment_digests=(digest(own.body),)))
    if showing:
        _record_shown(sync, own)
    # Last, since whoever sees one of these may answer at once.
    _set_labels(sync, facts)


def _set_labels(sync: IssueSync, facts: IssueFacts) -> None:
    definitions = {label.name: label for label in PLAN_LABELS}
    for name, wanted in issue_rules.status_labels(facts).items():
        present = is_in(name, facts.issue.labels)
        if wanted and not present:
            sync.forge.add_label(sync.number, definitions[name])
        elif present and not wanted and _is_ours(sync, facts, name):
            sync.forge.remove_label(sync.number, name)


def _is_ours(sync: IssueSync, facts: IssueFacts, label: str) -> bool:
    """Return whether the coordinator added a label. People may use the same for other things."""
    added = [e for e in facts.events if e.kind == "labeled" and is_in(e.label, [label])]
    return label == NEEDS_APPROVAL_LABEL or not added or sync.forge.is_own(added[-1].actor)
