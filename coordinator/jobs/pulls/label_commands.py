"""What the labels that people add mean for a sprint."""

from coordinator.domain import events, pull_wording
from coordinator.domain.documents import printable
from coordinator.domain.pull_wording import inert
from coordinator.domain.report import Finding
from coordinator.domain.sprint import NEEDS_PERSON, REVISION_LABEL, State
from coordinator.forge.interface import Comment, Labelling, Pull, Unavailable
from coordinator.jobs.pulls.sync_state import PullRequestSync

# A forge's times are whole seconds, and the verdict is shown in several calls.
_SLACK = 2
# How often to ask again for who added a label, which GitHub tells a moment later than the label.
_PATIENCE = 4
_LONGEST_COMMENT = 20_000


def has_label(pull: Pull, name: str) -> bool:
    return name.casefold() in (label.casefold() for label in pull.labels)


class LabelCommands:
    def __init__(self, desk: PullRequestSync, pull: Pull, head: str | None) -> None:
        """`head` is the branch's, from git: a pull request's own lags behind a push."""
        self._desk = desk
        self._pull = pull
        self._head = head
        self._approved = desk.sprint.route.approved_label

    def follow(self) -> None:
        desk = self._desk
        present = [n for n in (REVISION_LABEL, self._approved) if has_label(self._pull, n)]
        history = desk.forge.labellings(self._pull.number) if present else []
        added = {name: self._labelling(name, history) for name in present}
        approval = added.get(self._approved)
        if desk.record.approving not in (None, approval.id if approval else None):
            self._withdraw(f"The label {self._approved} was taken off.", keeping_watermark=True)
        # A request for changes comes first: with both labels on, nothing merges.
        if revision := added.get(REVISION_LABEL):
            self._revise(revision)
        if approval:
            self._approve(approval)

    def _labelling(self, name: str, history: list[Labelling]) -> Labelling:
        record = self._desk.record
        found = [each for each in history if each.label.casefold() == name.casefold()]
        removed = record.removed.get(name, 0)
        if found and found[-1].id > removed and not found[-1].taken_off:
            return Labelling(found[-1].id, name, found[-1].actor, found[-1].at)
        if record.failures < _PATIENCE:
            raise Unavailable(f"The forge has not yet said who added the label {name}.")
        return Labelling(-record.failures, name, "", 0)

    def _withdraw(self, why: str, *, keeping_watermark: bool = False) -> None:
        desk, sprint = self._desk, self._desk.sprint
        if not sprint.approval:
            return desk.note(approving=None)
        # The verdict is the one that is shown, so a label that is added anew counts for it.
        shown = {"shown_step": sprint.step + 1} if keeping_watermark else {}
        return desk.decide(events.Withdrawn(why), "the forge", approving=None, **shown)

    def _revise(self, added: Labelling) -> None:
        desk = self._desk
        if desk.record.decided.get(added.label) == added.id:
            return self._remove(added)
        if not desk.is_approver(added.actor):
            return self._refuse(added, self._who_may())
        if desk.sprint.state is State.MERGING:
            self._withdraw(f"{added.actor} asks for a revision.")
        if desk.sprint.state not in NEEDS_PERSON:
            # It stays on, and takes effect when this round has its result.
            return None
        comments = self._feedback()
        findings = tuple(_as_finding(comment) for comment in comments.values())
        feedback = "A revision is asked for on the pull request."
        desk.decide(
            events.Rejected(added.actor, feedback, findings=findings),
            added.actor,
            decided={**desk.record.decided, added.label: added.id},
            forwarded=(*desk.record.forwarded, *comments),
        )
        return self._remove(added)

    def _feedback(self) -> dict[str, Comment]:
        """Only approvers': anyone may comment, and the executor does what it is told."""
        desk, number = self._desk, self._pull.number
        found = {f"comment {c.id}": c for c in desk.forge.comments(number)}
        found |= {f"review {c.id} {c.file or ''}": c for c in desk.forge.review_comments(number)}
        return {
            key: comment
            for key, comment in sorted(found.items(), key=lambda item: item[1].updated_at)
            if key not in desk.record.forwarded and desk.is_approver(comment.author)
            if comment.body.strip() and not comment.body.startswith(pull_wording.MARK)
        }

    def _approve(self, added: Labelling) -> None:
        desk = self._desk
        if desk.record.decided.get(added.label) == added.id:
            # It has been acted on. It stays for as long as that merge is under way.
            if desk.record.approving != added.id:
                self._remove(added)
            elif desk.sprint.state is not State.MERGING:
                self._refuse(
                    added, "The merge that it approved did not go through: see the verdict."
                )
            return
        if desk.sprint.state is State.MERGING and desk.is_approver(added.actor):
            desk.note(decided={**desk.record.decided, added.label: added.id}, approving=added.id)
        elif why := self._objection(added):
            self._refuse(added, why)
        else:
            desk.decide(
                events.Approved(added.actor, desk.sprint.commit),
                added.actor,
                decided={**desk.record.decided, added.label: added.id},
                approving=added.id,
            )

    def _objection(self, added: Labelling) -> str | None:
        sprint, record = self._desk.sprint, self._desk.record
        if not self._desk.is_approver(added.actor):
            return self._who_may()
        after_verdict = (
            sprint.state in NEEDS_PERSON
            and record.shown_step == sprint.step
            and added.id > record.watermark
            and added.at >= record.shown_at - _SLACK
        )
        if not after_verdict:
            return (
                "It was added before the verdict on the current head was shown here. Add it again "
                "once you have read that verdict."
            )
        if not sprint.judged or self._head != sprint.commit:
            return (
                "The head of the branch has not been judged. To have it judged, run "
                f"ailang coordinator retry {inert(sprint.sprint_id)}."
            )
        return None

    def _who_may(self) -> str:
        return f"Only an approver may add it: {inert(', '.join(self._desk.options.approvers))}."

    def _refuse(self, added: Labelling, why: str) -> None:
        desk, number = self._desk, self._pull.number
        if not desk.own_comment(number, pull_wording.note_mark(added.id)):
            actor = added.actor or "someone whom the forge does not name"
            desk.forge.add_comment(number, pull_wording.ignored(added.id, added.label, actor, why))
        approving = None if desk.record.approving == added.id else desk.record.approving
        desk.note(decided={**desk.record.decided, added.label: added.id}, approving=approving)
        self._remove(added)

    def _remove(self, added: Labelling) -> None:
        desk = self._desk
        desk.forge.remove_label(self._pull.number, added.label)
        latest = max(added.id, desk.record.removed.get(added.label, 0))
        desk.note(removed={**desk.record.removed, added.label: latest})


def _as_finding(comment: Comment) -> Finding:
    return Finding(
        file=comment.file,
        line=comment.line,
        category="review",
        issue=printable(comment.body)[:_LONGEST_COMMENT],
        suggestion=f"Make the change that {comment.author} asks for.",
        severity="high",
    )
