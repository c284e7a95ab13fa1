"""What a person reads first about a sprint. Every place that shows a sprint uses these words."""

from collections.abc import Sequence

from coordinator.domain import wording
from coordinator.domain.documents import printable, shorten
from coordinator.domain.report import Value
from coordinator.domain.sprint import Sprint, State, WaitingGroup

# In the order in which they are shown.
GROUP_TITLES = {
    WaitingGroup.PROVEN: "Proven",
    WaitingGroup.LOOK: "Needs a look",
    WaitingGroup.DECISION: "Needs a decision",
}
CLAIMED, UNMET, ATTENTION = "Only claimed", "Not met", "Attention"
SIZE, LAST_MESSAGE = "Size", "The executor's last message"
_JUDGED_ELSEWHERE = "It passed, on the word of an evaluator that runs elsewhere. It is not proven."
_SENT_BACK = "It passed, and was then sent back. It is not proven."
_APPROVED_BEFORE = "It was approved before, and settling a conflict has changed it since."


class EvidenceSummary(Value):
    """The evidence about a sprint's latest work. Its `attention` and last message complete it."""

    # Null unless it waits for a person.
    group: WaitingGroup | None
    task: str
    # Whether it is proven and if not why, or what it needs a decision on. Empty before any round.
    verdict: str
    # The criteria that rest on the executor's word alone, and those that are not met.
    claimed: tuple[str, ...]
    unmet: tuple[str, ...]
    # Such as "3 files, +40 -2". Empty if it is not known.
    size: str


def task_line(text: str | None) -> str:
    """Return a sprint's task as it is stored and shown, on one line."""
    return shorten(printable(text or ""), 300)


def summarize(sprint: Sprint) -> EvidenceSummary:
    """Return the summary of a sprint's last round."""
    last = sprint.rounds[-1] if sprint.rounds else None
    return EvidenceSummary(
        group=sprint.waiting_group,
        task=sprint.task or "",
        verdict=_verdict(sprint),
        claimed=(last.only_claimed or ()) if last else (),
        unmet=last.unmet if last else (),
        size=str(last.size or "") if last else "",
    )


def _verdict(sprint: Sprint) -> str:
    if sprint.question:
        role = "evaluator" if sprint.resume is State.EVALUATING else "executor"
        doing = " while settling a conflict" if sprint.settling else ""
        return f"The {role} is blocked{doing}: {sprint.question}"
    last = sprint.rounds[-1] if sprint.rounds else None
    proof = wording.proof_summary(sprint)
    if not proof and sprint.state is State.AWAITING_APPROVAL:
        proof = _SENT_BACK if sprint.managed else _JUDGED_ELSEWHERE
    reason = sprint.reason if sprint.state is State.NEEDS_HUMAN_REVIEW else None
    if last and sprint.last_failed and not sprint.open_dispute:
        causes = [finding.issue for finding in last.findings[:1]] or last.hard_fails
        why = shorten("; ".join(causes) or f"It scored {last.score}/100.", 400)
        why += "" if why.endswith((".", "…", "?", "!")) else "."
        failed = f"Round {last.number} failed"
        return " ".join(
            filter(None, (f"{failed}: {why}", reason and reason.removeprefix(f"{failed}. ")))
        )
    again = _APPROVED_BEFORE if sprint.changed_since_approval and proof else None
    return " ".join(filter(None, (reason, again, proof)))


def evidence_lists(summary: EvidenceSummary, attention: Sequence[str]) -> dict[str, Sequence[str]]:
    """Return the lists that follow the verdict, by their headings. None is empty."""
    lists = {UNMET: summary.unmet, CLAIMED: summary.claimed, ATTENTION: attention}
    return {heading: items for heading, items in lists.items() if items}
