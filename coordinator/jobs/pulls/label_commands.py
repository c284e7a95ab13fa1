"""Reads the labels that people add to a pull request, and carries out what the label rules say."""

from typing import assert_never

from coordinator.domain import label_rules, pull_wording
from coordinator.domain.documents import printable
from coordinator.domain.report import Finding
from coordinator.domain.sprint import REVISION_LABEL
from coordinator.forge.interface import Comment, Pull, Unavailable
from coordinator.jobs.pulls.sync_state import PullRequestSync

_LONGEST_COMMENT = 20_000


def follow_labels(sync: PullRequestSync, pull: Pull, head: str | None) -> None:
    """Apply the labels on `pull` to its sprint. `head` is the head of its branch in git."""
    for action in label_rules.follow_labels(_read_facts(sync, pull, head)):
        _carry_out(sync, pull.number, action)


def _read_facts(sync: PullRequestSync, pull: Pull, head: str | None) -> label_rules.LabelFacts:
    """Gather the facts for the rules. The forge is asked only for what the labels make relevant."""
    commands = label_rules.command_labels(sync.sprint, pull.labels)
    history = sync.forge.labellings(pull.number) if commands else []
    return label_rules.LabelFacts(
        sprint=sync.sprint,
        record=sync.record,
        approvers=sync.options.approvers,
        head=head,
        labels=pull.labels,
        history=[
            label_rules.LabelEvent(e.id, e.label, e.actor, e.at, e.taken_off) for e in history
        ],
        feedback=_new_feedback(sync, pull.number) if REVISION_LABEL in commands else {},
    )


def _carry_out(sync: PullRequestSync, number: int, action: label_rules.LabelAction) -> None:
    match action:
        case label_rules.ApplyEvent(event, by, record):
            sync.apply_event(event, by, record)
        case label_rules.SaveRecord(record):
            sync.save(record)
        case label_rules.ExplainRefusal(added, reason):
            if not sync.own_comment(number, pull_wording.note_mark(added.id)):
                approvers = sync.options.approvers
                text = pull_wording.label_refusal(added, reason, sync.sprint, approvers)
                sync.forge.add_comment(number, text)
        case label_rules.RemoveLabel(label):
            sync.forge.remove_label(number, label)
        case label_rules.ReadAgain(label):
            raise Unavailable(f"The forge has not yet said who added the label {label}.")
        case _:
            assert_never(action)


def _new_feedback(sync: PullRequestSync, number: int) -> dict[str, Finding]:
    """Return the approvers' comments that have not gone to the executor, oldest first.

    Other people's are left out: anyone may comment, and the executor follows what it reads.
    """
    found = {f"comment {c.id}": c for c in sync.forge.comments(number)}
    found |= {f"review {c.id} {c.file or ''}": c for c in sync.forge.review_comments(number)}
    return {
        key: _as_finding(comment)
        for key, comment in sorted(found.items(), key=lambda item: item[1].updated_at)
        if key not in sync.record.forwarded
        if label_rules.is_in(comment.author, sync.options.approvers)
        if comment.body.strip() and not comment.body.startswith(pull_wording.MARK)
    }


def _as_finding(comment: Comment) -> Finding:
    return Finding(
        file=comment.file,
        line=comment.line,
        category="review",
        issue=printable(comment.body)[:_LONGEST_COMMENT],
        suggestion=f"Make the change that {comment.author} asks for.",
        severity="high",
    )
