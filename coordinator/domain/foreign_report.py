"""Reads reports and findings that others wrote, in the spellings that AILANG's evaluators use."""

import math
import re
from dataclasses import dataclass
from typing import Any

from coordinator.domain.documents import dump_json, first_text
from coordinator.domain.report import Finding, HardFail
from coordinator.domain.rubric import POINTS, Result

_FILE_NAME = re.compile(r"eval_(?P<sprint>.+?)_round_?(?P<round>\d{1,9})")


@dataclass(frozen=True)
class ForeignReport:
    """The content of a report that another tool wrote. A field that it lacks is None."""

    sprint_id: str | None
    round: int | None
    result: Result | None
    score: int | None
    breakdown: dict[str, int | None]
    hard_fails: tuple[HardFail, ...]
    findings: tuple[Finding, ...]


def read_report(fields: dict[str, Any], file_name: str = "") -> ForeignReport:
    """Read a report. Its file name supplies the sprint and the round if its fields do not."""
    named = _FILE_NAME.match(file_name)
    round_number = _number(fields, "evaluation_round", "round")
    parts = _first(fields, dict, "score_breakdown", "breakdown", "categories") or {}
    return ForeignReport(
        sprint_id=first_text(fields, "sprint_id", "sprint") or (named["sprint"] if named else None),
        round=int(named["round"]) if round_number is None and named else round_number,
        result=_result(fields),
        score=_number(fields, "total_score", "score"),
        breakdown={name: _number(parts, name) for name in POINTS},
        hard_fails=read_hard_fails(_first(fields, list, "hard_fails") or []),
        findings=read_findings(_first(fields, list, "feedback", "issues", "findings") or []),
    )


def read_result(text: str) -> Result | None:
    """Return the result that `text` starts with, or None, also for a template's `pass|fail`."""
    match = re.match(r"\W*(pass|fail)(ed)?\b(?!\s*[|/]\s*(pass|fail))", text, re.IGNORECASE)
    if not match:
        return None
    return "pass" if match[1].lower() == "pass" else "fail"


def read_findings(items: list[Any]) -> tuple[Finding, ...]:
    return tuple(_finding(item if isinstance(item, dict) else {"issue": item}) for item in items)


def read_hard_fails(items: list[Any]) -> tuple[HardFail, ...]:
    return tuple(
        HardFail(
            condition=first_text(fields, "condition", "name") or "hard_fail",
            details=first_text(fields, "details", "reason") or "",
            output_snippet=first_text(fields, "output_snippet") or "",
        )
        for fields in (item if isinstance(item, dict) else {"condition": item} for item in items)
    )


def _finding(fields: dict[str, Any]) -> Finding:
    return Finding(
        file=first_text(fields, "file", "path"),
        line=_number(fields, "line"),
        function=first_text(fields, "function"),
        category=first_text(fields, "category") or "general",
        issue=first_text(fields, "issue", "summary", "description", "message") or dump_json(fields),
        suggestion=first_text(fields, "suggestion", "fix") or "",
        severity=first_text(fields, "severity") or "medium",
    )


def _first(fields: dict[str, Any], kind: type, *keys: str) -> Any:
    return next((fields[key] for key in keys if isinstance(fields.get(key), kind)), None)


def _result(fields: dict[str, Any]) -> Result | None:
    for key in ("result", "verdict", "pass", "passed"):
        value = fields.get(key)
        if isinstance(value, bool):
            return "pass" if value else "fail"
        if isinstance(value, str) and (result := read_result(value)):
            return result
    return None


def _number(fields: dict[str, Any], *keys: str) -> int | None:
    """Return the first number under `keys`, rounded down so that 69.9 never reads as a pass."""
    for key in keys:
        value = fields.get(key)
        if isinstance(value, dict):
            value = _number(value, "score", "points", "total")
        if isinstance(value, str) and (match := re.match(r"\s*(\d{1,9})\b", value)):
            return int(match[1])
        if isinstance(value, int | float) and not isinstance(value, bool):
            return math.floor(value)
    return None
