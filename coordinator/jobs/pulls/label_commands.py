"""Reads the labels and the reviews that people add to a pull request, and carries them out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from coordinator.domain import events, label_rules, pull_wording
from coordinator.domain.documents import printable
from coordinator.domain.instructions import asked_by
from coordinator.domain.pull_record import PullRecord
from coordinator.domain.report import Finding
from coordinator.domain.sprint import NEEDS_PERSON, REVISION_LABEL, Sprint, State
from coordinator.forge.interface import ChangeRequest, Comment, Forge, Pull, Unavailable
from coordinator.jobs.pulls.sync_state import PullRequestSync

_LONGEST_COMMENT = 20_000


def follow_labels(sync: PullRequestSync, pull: Pull, head: str | None) -> None:
    """Apply the reviews and labels on `pull` to its sprint. `head` is its branch's head in git."""
    # Reviews come first, since a request for changes wins over an approval.
    _follow_reviews(sync, pull.number)
    facts = _without_repeated_request(sync, _read_facts(sync, pull, head))
    for action in label_rules.follow_labels(facts):
        _carry_out(sync, pull.number, action)


def takes_a_review(sprint: Sprint) -> bool:
    """Return whether a request for changes takes effect now. Otherwise it waits for a verdict."""
    return sprint.state in (*NEEDS_PERSON, State.MERGING) and not sprint.merge_issued


def new_change_requests(
    forge: Forge, record: PullRecord, approvers: Sequence[str]
) -> list[ChangeRequest]:
    """Return the approvers' standing requests for changes that have not been acted on."""
    return [
        request
        for request in (forge.change_requests(record.number) if record.number else [])
        if request.id not in record.reviews and label_rules.is_in(request.author, approvers)
    ]


def _follow_reviews(sync: PullRequestSync, number: int) -> None:
    """Send the sprint back if an approver requests changes, as the revision label does."""
    if not takes_a_review(sync.sprint):
        return
    if not (requests := new_change_requests(sync.forge, sync.record, sync.options.approvers)):
        return
    reviews = (*sync.record.reviews, *(request.id for request in requests))
    # A forge takes no such review without a text, so with nothing new a label has sent it already.
    if not (feedback := _new_feedback(sync, number)):
        sync.update(reviews=reviews)
        return
    author = requests[-1].author
    if sync.sprint.state is State.MERGING:
        withdrawn = events.Withdrawn(f"{author} requests changes.")
        sync.apply_event(withdrawn, label_rules.FORGE, sync.record.but(approving=None))
    summary = "A review of the pull request requests changes."
    sync.apply_event(
        events.Rejected(author, summary, findings=tuple(feedback.values())),
        author,
        sync.record.but(
            reviews=reviews,
            reviewed_round=sync.sprint.spent,
            forwarded=(*sync.record.forwarded, *feedback),
        ),
    )


def _without_repeated_request(
    sync: PullRequestSync, facts: label_rules.LabelFacts
) -> label_rules.LabelFacts:
    """Count a revision label as decided if it only repeats the review that began this round."""
    added = [event for event in facts.history if label_rules.is_in(event.label, [REVISION_LABEL])]
    is_repeated = (
        label_rules.is_in(REVISION_LABEL, facts.labels)
        and not (facts.feedback or takes_a_review(sync.sprint))
        and sync.record.reviewed_round == sync.sprint.spent
    )
    if not (is_repeated and added and label_rules.is_in(added[-1].actor, facts.approvers)):
        return facts
    sync.update(decided={**sync.record.decided, REVISION_LABEL: added[-1].id})
    return replace(facts, record=sync.record)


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
        suggestion=asked_by(comment.author),
        severity="high",
    )
