"""A reason to doubt the work, and how it becomes hard fails and `attention`."""

from collections.abc import Iterable
from dataclasses import dataclass

from coordinator.domain.documents import shorten
from coordinator.domain.report import Attention, AttentionKind, Condition, Finding
from coordinator.evaluation.section import Section
from coordinator.evaluation.subject import Subject

_LISTED = 30


@dataclass(frozen=True)
class Concern:
    """One reason to doubt the work."""

    kind: AttentionKind
    file: str | None
    line: int | None
    # What was found or tried, and what would satisfy the check. Both are complete sentences.
    issue: str
    fix: str
    # The hard fail, if the case is plain. With None, the approver is only shown the place.
    condition: Condition | None = None
    function: str | None = None


def section_for(concerns: Iterable[Concern], subject: Subject) -> Section:
    """Return a section that shows each concern, and fails for those that nobody has overruled."""
    section = Section()
    failing: dict[Condition, list[Finding]] = {}
    ordered = sorted(dict.fromkeys(concerns), key=lambda concern: concern.condition is None)
    for each in ordered:
        overruled = (each.condition, each.file, each.function) in subject.contract.overruled
        detail = f"{each.issue} {'A person has overruled this.' if overruled else each.fix}"
        section.attention.append(
            Attention(kind=each.kind, file=each.file, line=each.line, detail=detail)
        )
        if each.condition and not overruled:
            failing.setdefault(each.condition, []).append(
                Finding(
                    file=each.file,
                    line=each.line,
                    function=each.function,
                    category=each.condition,
                    issue=each.issue,
                    suggestion=each.fix,
                    severity="high",
                )
            )
    if left_out := section.attention[_LISTED:]:
        more = f"{len(left_out)} more such places are not listed."
        section.attention[_LISTED:] = [Attention(kind=left_out[-1].kind, detail=more)]
    for condition, findings in failing.items():
        section.findings += findings[:_LISTED]
        section.fail(condition, shorten(" ".join(map(str, findings)), 600))
    return section
