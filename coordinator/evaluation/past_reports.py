"""The report files in a folder, ours or AILANG's."""

from dataclasses import dataclass
from pathlib import Path

from coordinator.domain.documents import parse_object, read_document
from coordinator.domain.errors import CoordinatorError
from coordinator.domain.foreign_report import read_report
from coordinator.domain.rubric import Result


@dataclass(frozen=True)
class PastReport:
    """None where the report does not say."""

    sprint_id: str | None
    evaluation_round: int | None
    result: Result | None
    total_score: int | None
    path: str


def past_reports(place: Path) -> tuple[list[PastReport], list[str]]:
    """Return the reports in a folder or file, by sprint and round, and why any was left out."""
    found, problems = [], []
    files = [place] if place.is_file() else sorted(place.rglob("*.[jJ][sS][oO][nN]"))
    for file in files:
        try:
            text = read_document(file.read_bytes(), str(file))
            report = read_report(parse_object(text, str(file)), file.name)
        except (CoordinatorError, OSError) as error:
            problems.append(str(error))
            continue
        if (report.round, report.result, report.score) == (None, None, None):
            problems.append(f"{file} is not a report: it has no round, result or score.")
        else:
            found.append(
                PastReport(report.sprint_id, report.round, report.result, report.score, str(file))
            )
    return sorted(
        found, key=lambda past: (past.sprint_id or "", past.evaluation_round or 0)
    ), problems
