"""Makes a `Concern` about a place in the product's source."""

from coordinator.domain.report import AttentionKind, Condition
from coordinator.evaluation.concerns import Concern
from coordinator.evaluation.proof.changed_source import SourceFile, SourceFunction


def concern_about(
    place: SourceFunction | SourceFile | None,
    kind: AttentionKind,
    issue: str,
    fix: str,
    *,
    plain: bool,
    line: int | None = None,
) -> Concern:
    """Return a concern that fails the round if it is `plain`. None is the work as a whole.

    Without a `line`, one about a function is shown at that function's first line.
    """
    fail = Condition.SOURCE_FITTED if kind is AttentionKind.FITTED else Condition.WORK_UNPROVEN
    condition = fail if plain else None
    if isinstance(place, SourceFunction):
        path, line = place.file.path, line or place.line
        return Concern(kind, path, line, issue, fix, condition, place.title)
    return Concern(kind, place.path if place else None, line, issue, fix, condition)
