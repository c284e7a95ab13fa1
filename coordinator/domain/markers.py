"""The marker lines that a launched agent prints in place of sending a message."""

import re
from dataclasses import dataclass

from coordinator.domain.documents import printable, shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.foreign_report import read_result
from coordinator.domain.report import Report
from coordinator.domain.verdict import Verdict

__all__ = ["Markers", "print_markers", "quoted", "read_markers"]

_MARKER = re.compile(
    # No `+`: an evaluator that prints the diff must not print the executor's verdict with it.
    r"^[ \t>#*_`-]*(?:\d{1,2}[.)][ \t*_`]+)?"
    r"(?P<name>EVALUATION_(?:RESULT|SCORE|ROUND|REPORT_PATH|VERDICT)|FEEDBACK_SUMMARY|BLOCKED"
    r"|DISPUTE|(?:SPRINT_JSON|DESIGN_DOC|SPRINT_PLAN)_PATH)"
    r"[ \t*_`]*:(?P<value>.*)$"
)
_SCORE = re.compile(r"(\d{1,3})(?:\.\d+)?(?![\d.]*\d)(?:\s*(?:/|out of)\s*(\d+))?(?!\s*[-|]\s*\d)")
_RESULTS = {"EVALUATION_RESULT", "EVALUATION_VERDICT"}
_BOTH_RESULTS = re.compile(r"\W*(pass\W+(or\W+)?fail|fail\W+(or\W+)?pass)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Markers:
    """The name and value of each marker in an agent's output, in order."""

    values: tuple[tuple[str, str], ...]

    def all(self, name: str) -> list[str]:
        return [value for key, value in self.values if key == name]

    def last(self, name: str) -> str | None:
        return next(reversed(self.all(name)), None)

    @property
    def blocked(self) -> str | None:
        """The reason for which the agent declared itself blocked, if it did."""
        return self._reason("BLOCKED")

    @property
    def dispute(self) -> str | None:
        """The reason for which the executor disputes the last round's findings, if it does."""
        return self._reason("DISPUTE")

    def _reason(self, name: str) -> str | None:
        reason = self.last(name)
        denied = reason is None or reason.lower().rstrip(".") in ("false", "no", "none", "n/a")
        return None if denied else reason

    def verdict(self) -> Verdict | None:
        """Return the verdict, or None if there is none. Raises if it is partial or conflicting."""
        combined = self.all("EVALUATION_VERDICT")
        stated = self.all("EVALUATION_RESULT") + combined
        if not stated:
            return None
        results = {read_result(value) for value in stated}
        scores = {_score(value) for value in self.all("EVALUATION_SCORE")}
        for value in combined:
            if tail := re.match(r"[A-Za-z]+\W+(?:score\W*)?(\d.*)", value, re.IGNORECASE):
                scores.add(_score(tail[1]))
        if len(results) > 1 or len(scores) > 1:
            raise CouldNotRun("The evaluator gave no verdict: its markers contradict each other.")
        result, score = results.pop(), next(iter(scores), None)
        if result is None or score is None:
            raise CouldNotRun(
                "The evaluator gave no verdict: it must say pass or fail, and a score out of 100."
            )
        return Verdict(result=result, score=score, summary=self.last("FEEDBACK_SUMMARY") or "")


def read_markers(output: str) -> Markers:
    """Return the markers in `output`, without those that only repeat a prompt's template."""
    blocks: list[list[tuple[str, str]]] = [[]]
    for line in printable(output).split("\n"):
        match = _MARKER.match(line)
        if match is None:
            if line.strip():
                blocks.append([])
            continue
        name, value = match["name"], match["value"].strip(" \t*_`")
        if any(earlier == name or {earlier, name} == _RESULTS for earlier, _ in blocks[-1]):
            blocks.append([])
        blocks[-1].append((name, value))
    # The score beside a template's `pass|fail` is only an example, so the whole block is dropped.
    real = [block for block in blocks if not any(_is_template(*marker) for marker in block)]
    return Markers(
        tuple(
            (name, value)
            for block in real
            for name, value in block
            if value and not re.fullmatch(r"<[^<>]*>(/100)?", value)
        )
    )


def _is_template(name: str, value: str) -> bool:
    return name in _RESULTS and bool(_BOTH_RESULTS.match(value))


def _score(text: str) -> int | None:
    match = _SCORE.match(text)
    if not match or match[2] not in (None, "100") or int(match[1]) > 100:
        return None
    return int(match[1])


def quoted(text: str) -> str:
    """Return `text` made safe for a prompt, so that echoing it back prints no marker."""
    lines = printable(text).split("\n")
    return "\n".join(f"(quoted) {line}" if _MARKER.match(line) else line for line in lines)


def print_markers(report: Report, path: str) -> str:
    """Return the marker lines for `report`, whose file is at `path`."""
    lines = [
        f"EVALUATION_RESULT: {report.result}",
        f"EVALUATION_SCORE: {report.total_score}/100",
        f"EVALUATION_ROUND: {report.evaluation_round}",
        f"EVALUATION_REPORT_PATH: {path}",
    ]
    if not report.passed:
        causes = [f"{fail.condition}: {fail.details}" for fail in report.hard_fails]
        summary = "; ".join(causes or [str(finding) for finding in report.feedback[:3]])
        lines.append(f"FEEDBACK_SUMMARY: {shorten(summary or 'Under the pass score.', 300)}")
    return "\n".join(lines)
